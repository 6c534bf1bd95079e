// Blocks of K and of the whitened matrix, for the Cholesky.

enum { GROUP = 16 };

__device__ double covariance(const Field& field, const double* nuggets, Index i, Index j) {
    return correlation(field, point_of(field, i), point_of(field, j)) + (i == j ? nuggets[i] : 0);
}

// A column-major block of K, between two lists of points.
extern "C" __global__ void generate(Index rows, Index columns, const double* points, const double* table,
                                    const double* nuggets, const Index* of_row, const Index* of_column,
                                    void* out, Index type, Index step) {
    Index i, j;
    if (!take_item(rows, columns, i, j)) return;
    store(out, type, i + j * step, covariance(field_of(points, table), nuggets, of_row[i], of_column[j]));
}

// A group's rows of U: the last rows of the inverse Cholesky factor of K among its members, or NaN.
// The groups' packed factors are interleaved, so that neighbouring threads touch neighbouring memory.
extern "C" __global__ void regress(Index groups, Index one, const double* points, const double* table,
                                   const double* nuggets, const Index* members, Index width, double* factors,
                                   double* weights) {
    Index group, zero;
    if (!take_item(groups, one, group, zero)) return;
    members += group * width;
    Field field = field_of(points, table);
#define L(i, j) factors[((i) * ((i) + 1) / 2 + (j)) * groups + group]
    for (Index i = 0; i < width; ++i)
        for (Index j = 0; j <= i; ++j) {
            bool empty = members[i] < 0 || members[j] < 0;
            double rest = empty ? (double)(i == j) : covariance(field, nuggets, members[i], members[j]);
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
