// The correlation of two points, for both solvers. It reads the same Table as lookup.py does on a CPU.

// The header that cuda_field.py puts before the rows of the three tables. A name that ends in _AT is a row.
enum { COUNT, SPACE, FIRST, ROWS, SCALE, RADIUS, OF_KINDS, LAG_SCALE,
       FIRST_LAG, SHRINKING_AT, DAMPING_AT, END_AT, HEADER };
// A metric in space and time has the time as a fourth axis.
enum { PIECE_SHIFT = 43, MOST_AXES = 4 };

struct Cubics { const double* rows; Index first, last; };

struct Field {
    const double* points;
    Index count;
    int space;
    bool of_kinds;
    double scale, radius, lag_scale;
    Cubics of_distance, shrinking, damping;
};

// `last` is the time under a kernel that has its own law in time, or else says which variable is observed.
struct Point { double at[MOST_AXES], last; };

__device__ Field field_of(const double* points, const double* table) {
    const double* rows = table + HEADER;
    Index lag = (Index)table[FIRST_LAG], shrinking = (Index)table[SHRINKING_AT], damping = (Index)table[DAMPING_AT];
    return {points, (Index)table[COUNT], (int)table[SPACE], table[OF_KINDS] > 0,
            table[SCALE], table[RADIUS], table[LAG_SCALE],
            {rows, (Index)table[FIRST], (Index)table[ROWS] - 1},
            {rows + 4 * shrinking, lag, damping - shrinking - 1},
            {rows + 4 * damping, lag, (Index)table[END_AT] - damping - 1}};
}

__device__ Point point_of(const Field& field, Index i) {
    Point point;
    for (int axis = 0; axis < MOST_AXES; ++axis)
        point.at[axis] = axis < field.space ? field.points[axis * field.count + i] : 0;
    point.last = field.of_kinds || field.lag_scale > 0 ? field.points[field.space * field.count + i] : 0;
    return point;
}

__device__ double look_up(const Cubics& cubics, double square, int kind) {
    Index row = (same_bits<Index>(square) >> PIECE_SHIFT) - cubics.first;
    row = row < 0 ? 0 : row < cubics.last ? row : cubics.last;
    const double* cubic = cubics.rows + 4 * (row + kind * (cubics.last + 1));
    return ((cubic[3] * square + cubic[2]) * square + cubic[1]) * square + cubic[0];
}

__device__ double correlation(const Field& field, const Point& one, const Point& other) {
    double square = 0, height = 1;
    for (int axis = 0; axis < MOST_AXES; ++axis)
        square += (one.at[axis] - other.at[axis]) * (one.at[axis] - other.at[axis]);
    if (field.radius > 0) {
        double arc = 2 * field.radius * asin(fmin(1.0, sqrt(square) * 0.5 / field.radius));
        square = arc * arc;
    }
    if (field.lag_scale > 0) {
        double lag = (one.last - other.last) * (one.last - other.last) * field.lag_scale;
        square *= look_up(field.shrinking, lag, 0);
        height = look_up(field.damping, lag, 0);
    }
    int kind = field.of_kinds ? (one.last > 0) + (other.last > 0) : 0;
    return height * look_up(field.of_distance, square * field.scale, kind);
}

