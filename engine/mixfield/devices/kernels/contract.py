"""What the iterative solver asks of a device. The plans are flat arrays, and each call does a batch of one.

Coordinates have a row for each dimension, and at least two rows. Vectors have a row for each point.
"""

from typing import NamedTuple, Protocol

from mixfield.arrays import Floats, Indices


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


class Kernels(Protocol):
    def between(self, table: Table, first: Floats, second: Floats) -> Floats:
        """The correlations of two sets of coordinates."""

    def covariances(
        self, table: Table, points: Floats, nuggets: Floats, averages: Averages, members: Indices
    ) -> Floats:
        """K among some averages."""

    def factor(
        self,
        table: Table,
        points: Floats,
        nuggets: Floats,
        averages: Averages,
        groups: Groups,
        batch: range,
        deviations: Floats,
        blocks: Floats | None,
        values: Floats | None = None,
        whitened: Floats | None = None,
    ) -> bool:
        """Write each own member's conditional deviation. False if some group is not positive definite.

        Either keep the groups' `blocks` of U, or else apply them at once to the averages' `values`.
        """

    def condition(
        self,
        table: Table,
        points: Floats,
        nuggets: Floats,
        averages: Averages,
        members: Indices,
        targets: Floats,
        weights: Floats,
        values: Floats,
    ) -> tuple[Floats, Floats] | None:
        """Krige the averages' `values` from the members alone: the means, and the variances explained.

        Each target is the sum of a run of the `targets`, with these `weights`. None if the members' K is not
        positive definite.
        """

    def whiten(self, groups: Groups, batch: range, blocks: Floats, values: Floats, out: Floats) -> None:
        """Write the groups' rows of U values."""

    def whiten_transposed(
        self, groups: Groups, batch: range, blocks: Floats, rows: Floats, out: Floats
    ) -> None:
        """Each group's part of U^T rows, with a row of `out` for each member in turn."""

    def add_rows(self, values: Floats, rows: Indices, out: Floats) -> None:
        """out[rows] += values, in order. Rows may repeat."""

    def multiply_pairs(
        self, table: Table, points: Floats, pairs: Indices, vectors: Floats, out: Floats
    ) -> None:
        """Each pair holds the start and length of two runs of points. Multiply each by the other's vectors.

        `out` gets the first run's rows, unless the pair before had the same, and then the second's.
        """

    def add_pairs(self, pairs: Indices, products: Floats, out: Floats) -> None:
        """Add what `multiply_pairs` wrote to the rows that it belongs to."""

    def interpolate(self, charts: Charts, nodes: Indices, points: Floats, vectors: Floats, up: bool) -> None:
        """Move the weights of the nodes' parts up to their proxies, or add the proxies' values down."""
