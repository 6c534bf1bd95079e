// The tables start with a header, whose entries are named below. Each table then has a row of its first
// piece's bits and its last piece, and four coefficients for each piece, as cubic_table.py makes them.
// A point has four coordinates, of which the last is the time, and then its known error's variance.

enum { GROUP = 16, PIECE_SHIFT = 43, POINT = 5 };
// SCALE and LAG_SCALE turn squared distances and lags into the tables' units. RADIUS is 0 off the sphere.
// SHRINKING and HEIGHT say where the two tables of the lag start, and are 0 if the kernel has none.
enum { NOISE, ERROR_WEIGHT, RADIUS, SCALE, LAG_SCALE, SHRINKING, HEIGHT, UNUSED, HEADER };

__device__ double look_up(const double* table, double square) {
    if (square == 0) return 1;
    Index piece = (same_bits<Index>(square) >> PIECE_SHIFT) - (Index)table[0], last = (Index)table[1];
    const double* cubic = table + 4 * (1 + (piece < last ? piece : last));
    return ((cubic[3] * square + cubic[2]) * square + cubic[1]) * square + cubic[0];
}

__device__ double covariance(const double* points, const double* table, Index i, Index j) {
    const double *first = points + POINT * i, *second = points + POINT * j;
    if (i == j) return 1 + (table[NOISE] + table[ERROR_WEIGHT] * first[4]);
    double square = 0, lag = (first[3] - second[3]) * (first[3] - second[3]), height = 1;
    for (int axis = 0; axis < 3; ++axis) square += (first[axis] - second[axis]) * (first[axis] - second[axis]);
    if (table[HEIGHT] > 0) {
        square *= look_up(table + (Index)table[SHRINKING], lag * table[LAG_SCALE]);
        height = look_up(table + (Index)table[HEIGHT], lag * table[LAG_SCALE]);
    } else {
        square += lag;
    }
    if (table[RADIUS] > 0) {
        double arc = 2 * table[RADIUS] * asin(fmin(1.0, sqrt(square) * 0.5 / table[RADIUS]));
        square = arc * arc;
    }
    return height * look_up(table + HEADER, square * table[SCALE]);
}

// A column-major block of K, between two lists of points.
extern "C" __global__ void generate(Index rows, Index columns, const double* points, const double* table,
                                    const Index* of_row, const Index* of_column, void* out, Index type,
                                    Index step) {
    Index i, j;
    if (!take_item(rows, columns, i, j)) return;
    store(out, type, i + j * step, covariance(points, table, of_row[i], of_column[j]));
}

// A group's rows of U: the last rows of the inverse Cholesky factor of K among its members, or NaN.
// The groups' packed factors are interleaved, so that neighbouring threads touch neighbouring memory.
extern "C" __global__ void regress(Index groups, Index one, const double* points, const double* table,
                                   const Index* members, Index width, double* factors, double* weights) {
    Index group, zero;
    if (!take_item(groups, one, group, zero)) return;
    members += group * width;
#define L(i, j) factors[((i) * ((i) + 1) / 2 + (j)) * groups + group]
    for (Index i = 0; i < width; ++i)
        for (Index j = 0; j <= i; ++j) {
            bool empty = members[i] < 0 || members[j] < 0;
            double rest = empty ? (double)(i == j) : covariance(points, table, members[i], members[j]);
            for (Index k = 0; k < j; ++k) rest -= L(i, k) * L(j, k);
            L(i, j) = j < i ? rest / L(j, j) : rest > 0 ? sqrt(rest) : same_bits<double>(-1ll);
        }
    for (Index own = 0; own < GROUP; ++own) {
        double* x = weights + (group * GROUP + own) * width;
        Index row = width - GROUP + own;
        for (Index j = width - 1; j >= 0; --j) {
            double rest = j == row;
            for (Index i = j + 1; i <= row; ++i) rest -= L(i, j) * x[i];
            x[j] = rest / L(j, j);
        }
    }
#undef L
}

// Rows `skip` to `skip + count` of U X, for a row-major X. A thread does one group's rows in one column.
extern "C" __global__ void whiten(Index columns, Index groups, const double* x, const Index* places,
                                  const double* weights, Index width, Index skip, Index count, void* out,
                                  Index type, Index row_step, Index column_step) {
    Index j, group;
    if (!take_item(columns, groups, j, group)) return;
    double sums[GROUP] = {};
    for (Index k = 0; k < width; ++k) {
        double entry = x[places[group * width + k] * columns + j];
        for (int own = 0; own < GROUP; ++own) sums[own] += weights[(group * GROUP + own) * width + k] * entry;
    }
    for (int own = 0; own < GROUP; ++own) {
        Index row = group * GROUP + own - skip;
        if (row >= 0 && row < count) store(out, type, row * row_step + j * column_step, sums[own]);
    }
}
