// The whitening matrix U of the iterative solver. contract.py describes the arrays of Averages and Groups.
// A batch of groups shares one order of matrix, so a smaller group's begins with rows of the identity.

// The lower triangles of K among the members of the `chosen` groups, column-major, and zeros above them.
extern "C" __global__ void fill_groups(Index entries, Index count, const double* points, const double* table,
                                       const double* nuggets, const Index* firsts, const Index* lengths,
                                       const double* weights, const double* totals, const Index* members,
                                       const Index* starts, const Index* chosen, Index order, double* matrices) {
    Index entry, place;
    if (!take_item(entries, count, entry, place)) return;
    Index i = entry % order, j = entry / order, group = chosen[place], end = starts[group + 1];
    double value = i == j;
    if (i >= j && end - order + j >= starts[group]) {
        Field field = field_of(points, table);
        Index one = members[end - order + i], other = members[end - order + j];
        value = 0;
        for (Index a = firsts[one]; a < firsts[one] + lengths[one]; ++a) {
            Point point = point_of(field, a);
            double sum = 0;
            for (Index b = firsts[other]; b < firsts[other] + lengths[other]; ++b)
                sum += weights[b] / totals[other]
                       * (correlation(field, point, point_of(field, b)) + (a == b ? nuggets[a] : 0));
            value += weights[a] / totals[one] * sum;
        }
    }
    matrices[place * entries + entry] = value;
}

// For each group, the last columns of the identity.
extern "C" __global__ void fill_units(Index entries, Index count, Index order, double* units) {
    Index entry, place;
    if (!take_item(entries, count, entry, place)) return;
    units[place * entries + entry] = order - entry % order == entries / order - entry / order;
}

// Copy a row of U from the columns of L^-T, with its conditional deviation and the sum of its squares.
extern "C" __global__ void keep_rows(Index most, Index count, const Index* starts, const Index* rows,
                                     const Index* entries, const Index* chosen, Index order,
                                     const double* factors, const double* solved, double* blocks,
                                     double* deviations, double* squares) {
    Index k, place;
    if (!take_item(most, count, k, place)) return;
    Index group = chosen[place], own = rows[group + 1] - rows[group], size = starts[group + 1] - starts[group];
    if (k >= own) return;
    const double* column = solved + (place * most + most - own + k) * order + order - size;
    double sum = 0;
    for (Index member = 0; member < size; ++member) {
        blocks[entries[group] + member * own + k] = column[member];
        sum += column[member] * column[member];
    }
    deviations[rows[group] + k] = factors[place * order * order + (order - own + k) * (order + 1)];
    squares[rows[group] + k] = sum;
}

// U values. Vectors are row-major, and a thread has one entry of the result.
extern "C" __global__ void whiten_rows(Index columns, Index count, const Index* group_of_row,
                                       const Index* members, const Index* starts, const Index* rows,
                                       const Index* entries, const double* blocks, const double* values,
                                       double* out) {
    Index column, row;
    if (!take_item(columns, count, column, row)) return;
    Index group = group_of_row[row], own = rows[group + 1] - rows[group];
    const double* entry = blocks + entries[group] + row - rows[group];
    double sum = 0;
    for (Index at = starts[group]; at < starts[group + 1]; ++at, entry += own)
        sum += *entry * values[members[at] * columns + column];
    out[row * columns + column] = sum;
}

// Each group's part of U^T whitened, with a row for each of its members.
extern "C" __global__ void spread_rows(Index columns, Index count, const Index* group_of_member,
                                       const Index* starts, const Index* rows, const Index* entries,
                                       const double* blocks, const double* whitened, double* parts) {
    Index column, at;
    if (!take_item(columns, count, column, at)) return;
    Index group = group_of_member[at], own = rows[group + 1] - rows[group];
    const double* entry = blocks + entries[group] + (at - starts[group]) * own;
    double sum = 0;
    for (Index k = 0; k < own; ++k) sum += entry[k] * whitened[(rows[group] + k) * columns + column];
    parts[at * columns + column] = sum;
}

// Add up the parts of each average, always in one order, which atomic additions would not keep.
extern "C" __global__ void add_parts(Index columns, Index count, const Index* bounds, const Index* places,
                                     const double* parts, double* out) {
    Index column, average;
    if (!take_item(columns, count, column, average)) return;
    double sum = 0;
    for (Index at = bounds[average]; at < bounds[average + 1]; ++at) sum += parts[places[at] * columns + column];
    out[average * columns + column] = sum;
}
