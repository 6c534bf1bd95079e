// Products with the correlation matrix. contract.py describes Charts. Vectors are row-major.
// A thread has one row of the result, so no two add to the same number and every sum has a fixed order.

// A thread keeps this many columns' sums in registers. The usual evaluation has 16 or 17.
enum { COLUMNS = 18 };

struct Sums {
    double of[COLUMNS];
};

__device__ void add_row(Sums& sums, double weight, const double* row, Index left) {
    for (int k = 0; k < COLUMNS; ++k)
        if (k < left) sums.of[k] += weight * row[k];
}

__device__ void write_row(const Sums& sums, double* row, Index left) {
    for (int k = 0; k < COLUMNS; ++k)
        if (k < left) row[k] = sums.of[k];
}

// Each run of `targets` has its runs of `sources` between two `bounds`. A run is a start and a length.
// The threads of a warp read the same source at the same time, which costs one load.
extern "C" __global__ void multiply_runs(Index longest, Index count, const double* points, const double* table,
                                         const Index* targets, const Index* bounds, const Index* sources,
                                         Index columns, const double* vectors, double* out) {
    Index k, run;
    if (!take_item(longest, count, k, run) || k >= targets[2 * run + 1]) return;
    Field field = field_of(points, table);
    Index row = targets[2 * run] + k;
    Point point = point_of(field, row);
    for (Index first = 0; first < columns; first += COLUMNS) {
        Sums sums = {};
        for (Index at = bounds[run]; at < bounds[run + 1]; ++at)
            for (Index j = sources[2 * at], stop = j + sources[2 * at + 1]; j < stop; ++j)
                add_row(sums, correlation(field, point, point_of(field, j)), vectors + j * columns + first,
                        columns - first);
        write_row(sums, out + row * columns + first, columns - first);
    }
}

// One of a point's two coordinates in a node's box.
__device__ double in_box(const double* points, Index count, Index i, Index dimensions, const double* centres,
                         const double* axes, Index node, int side) {
    double sum = 0;
    for (Index axis = 0; axis < dimensions; ++axis)
        sum += axes[(2 * node + side) * dimensions + axis]
               * (points[axis * count + i] - centres[node * dimensions + axis]);
    return sum;
}

// From T_k(x) to T_(k+1)(x). The recurrence starts with T_0 = 1 and T_(-1) = x.
__device__ void raise_order(double x, double& now, double& before) {
    double next = 2 * x * now - before;
    before = now;
    now = next;
}

__device__ double chebyshev(Index order, double x) {
    double now = 1, before = x;
    while (order--) raise_order(x, now, before);
    return now;
}

// The sums of T_i(u) T_j(v) times the vectors over each node's parts. They take the rows of its proxies.
extern "C" __global__ void take_moments(Index most, Index count, const Index* nodes, const Index* degrees,
                                        const Index* own, const Index* parts, const double* points, Index total,
                                        Index dimensions, const double* centres, const double* axes,
                                        Index columns, const double* vectors, double* moments) {
    Index term, place;
    if (!take_item(most, count, term, place) || term >= own[2 * nodes[place] + 1]) return;
    Index node = nodes[place], i = 0, j = term;
    for (; j > degrees[node] - i; ++i) j -= degrees[node] - i + 1;
    for (Index first = 0; first < columns; first += COLUMNS) {
        Sums sums = {};
        for (const Index* part = parts + 4 * node; part < parts + 4 * node + 4; part += 2)
            for (Index at = part[0]; at < part[0] + part[1]; ++at) {
                double u = in_box(points, total, at, dimensions, centres, axes, node, 0);
                double v = in_box(points, total, at, dimensions, centres, axes, node, 1);
                add_row(sums, chebyshev(i, u) * chebyshev(j, v), vectors + at * columns + first, columns - first);
            }
        write_row(sums, moments + (own[2 * node] + term) * columns + first, columns - first);
    }
}

// Multiply the rows of each node's proxies by its matrix of cardinals, or by the transpose of that.
extern "C" __global__ void apply_cardinals(Index most, Index count, const Index* nodes, const Index* degrees,
                                           const Index* own, const double* cardinals, const Index* starts,
                                           Index transposed, Index columns, const double* source,
                                           double* target) {
    Index i, place;
    if (!take_item(most, count, i, place) || i >= own[2 * nodes[place] + 1]) return;
    Index node = nodes[place], start = own[2 * node], size = own[2 * node + 1];
    const double* matrix = cardinals + starts[degrees[node]];
    for (Index first = 0; first < columns; first += COLUMNS) {
        Sums sums = {};
        for (Index k = 0; k < size; ++k)
            add_row(sums, matrix[transposed ? k * size + i : i * size + k],
                    source + (start + k) * columns + first, columns - first);
        write_row(sums, target + (start + i) * columns + first, columns - first);
    }
}

// Add each node's polynomials, whose coefficients are in the rows of its proxies, to the rows of its parts.
extern "C" __global__ void add_series(Index longest, Index count, const Index* nodes, const Index* degrees,
                                      const Index* own, const Index* parts, const double* points, Index total,
                                      Index dimensions, const double* centres, const double* axes,
                                      Index columns, const double* series, double* out) {
    Index k, place;
    if (!take_item(longest, count, k, place)) return;
    Index node = nodes[place];
    const Index* part = parts + 4 * node;
    if (k >= part[1] + part[3]) return;
    Index at = k < part[1] ? part[0] + k : part[2] + k - part[1];
    double u = in_box(points, total, at, dimensions, centres, axes, node, 0);
    double v = in_box(points, total, at, dimensions, centres, axes, node, 1);
    for (Index first = 0; first < columns; first += COLUMNS) {
        Sums sums = {};
        add_row(sums, 1, out + at * columns + first, columns - first);
        const double* row = series + own[2 * node] * columns + first;
        double along = 1, before_along = u;
        for (Index i = 0; i <= degrees[node]; ++i, raise_order(u, along, before_along)) {
            double across = 1, before_across = v;
            for (Index j = 0; i + j <= degrees[node]; ++j, row += columns, raise_order(v, across, before_across))
                add_row(sums, along * across, row, columns - first);
        }
        write_row(sums, out + at * columns + first, columns - first);
    }
}
