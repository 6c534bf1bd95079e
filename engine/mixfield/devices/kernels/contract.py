"""The plans that the kernels of a CPU and of a GPU both work from. They are flat arrays.

Coordinates have a row for each dimension, and at least two rows. Vectors have a row for each point.
"""

from typing import NamedTuple

from mixfield.arrays import Floats, Indices

BYTES_IN_A_BATCH = 1_000_000_000
"""Of the groups' matrices that a GPU factors at once."""


class Table(NamedTuple):
    """A correlation as cubics in the squared distance. The first row of each set serves distance zero.

    Attributes:
        first: The leading bits of the squares that the first row of `cubics` stands for.
        scale: Multiplies a squared distance before it is looked up.
        radius: Of the sphere, if chords are to be turned into arcs, and otherwise 0.
        shrinking, damping: For a kernel with its own law in time, the factors of the squared distance and
            of the correlation, by the squared lag times `lag_scale`. Time is the last coordinate.
        lag_scale: 0 for any other kernel.
        rows_of_kind: With two variables, `cubics` has this many rows for pairs of the first, then for mixed
            pairs, then for pairs of the second, whose last coordinate is above zero. Otherwise 0.
    """

    cubics: Floats
    first: int
    scale: float
    radius: float
    shrinking: Floats
    damping: Floats
    first_lag: int
    lag_scale: float
    rows_of_kind: int = 0


class Averages(NamedTuple):
    """Weighted means of runs of consecutive points. The first n are the points themselves.

    Attributes:
        weights: Of the points.
        totals: Of the weights in each run.
    """

    starts: Indices
    lengths: Indices
    weights: Floats
    totals: Floats


class Groups(NamedTuple):
    """Small sets of averages. Each lists its neighbours, and then its own, which are regressed on them.

    Attributes:
        starts: Where each group's members begin, and where the last one's end.
        rows: The same for its own members, which are rows of the whitening matrix U.
        entries: The same for its block of U, which has a column for each member.
    """

    members: Indices
    starts: Indices
    rows: Indices
    entries: Indices


class Charts(NamedTuple):
    """A box around each node of a tree, in which functions are interpolated from a few proxy points.

    Attributes:
        centres, axes: A point's two coordinates in the box, from -1 to 1, are axes @ (point - centre).
        degrees: Of the interpolating polynomials. 0 for a node that has no proxies.
        own, parts: The start and length of its proxies; and of each child's proxies, or else its points.
        cardinals: For each degree, the matrix that takes values at the proxies to Chebyshev coefficients.
    """

    centres: Floats
    axes: Floats
    degrees: Indices
    own: Indices
    parts: Indices
    cardinals: Floats
    cardinal_starts: Indices
