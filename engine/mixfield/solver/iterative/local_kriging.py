"""Kriging from a cover of the tree: every site near a target, and averages or samples of those further off.

That uses less than all the data, so its variance is an upper bound, which falls as the cover grows.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial import KDTree

from mixfield.arrays import Floats, Indices
from mixfield.errors import NotPositiveDefiniteError
from mixfield.linalg.tasks import for_each
from mixfield.model.blocks import Block
from mixfield.model.sites import Sites
from mixfield.solver.field import Field, Layout
from mixfield.solver.iterative.averages import Hierarchy, variation
from mixfield.solver.iterative.efforts import Effort
from mixfield.solver.iterative.neighbours import Budget, covers, feels_antipodes, scales_of, with_antipodes
from mixfield.solver.iterative.tree import Tree
from mixfield.solver.iterative.workers import Workers

_NEAREST = 4
# Targets share a cover if they are this few, and within this many times the distance to their nearest sites.
_MOST_IN_GROUP, _WIDEST = 128, 4.0
_MOST_DOUBLINGS = 3
# A gap has several shores, and the nearest can take up a whole doubling, which then gains nothing. So a
# target this many usual spacings from its sites always gets a large cover. The spacing is from a sample.
_REMOTE, _SPACED = 3.0, 1000
# Under noise, sites within this share of the bandwidth matter about equally.
_OF_BANDWIDTH = 0.6


class LocalKriging:
    """Args:
        sites: In the order of `tree`, which is in the correlation's own coordinates.

    Attributes:
        observed: For each target, the site at which the field itself was observed there, or else -1.
        gaps: Each target's distance to its nearest few sites, or to as many as outweigh their noise.
    """

    def __init__(
        self, sites: Sites, tree: Tree, targets: Floats, field: Field, workers: Workers, block: Block | None
    ) -> None:
        self._tree, self._scales, self._workers, self._field = tree, scales_of(tree), workers, field
        self._mirrored = feels_antipodes(field.correlation)
        # One table and one origin must serve the sites and the targets.
        nodes = block.nodes(targets) if block else targets
        joint = replace(sites, points=np.vstack([sites.points, nodes]), error_variances=None)
        self._weights = block.weights if block else np.ones(1)
        self._variance = block.variance(field.correlation) if block else 1.0
        both = Layout(joint).field(field.correlation)
        self._table, self._points = both.table, np.ascontiguousarray(both.points[:, : tree.n])
        self._targets = both.points[:, tree.n :].reshape(len(both.points), len(targets), -1)
        self._near = field.correlation.coordinates(targets)
        search = KDTree(tree.points, balanced_tree=False)
        distances, nearest = search.query(self._near, [1, min(_NEAREST, tree.n)], workers=workers.threads)
        distances, nearest = np.asarray(distances), np.asarray(nearest)[:, 0]
        self.observed = np.where((distances[:, 0] == 0) & (field.nuggets[nearest] == 0), nearest, -1)
        spacings = search.query(tree.points[:: tree.n // _SPACED + 1], [min(_NEAREST + 1, tree.n)])[0]
        self._remote = distances[:, 1] > _REMOTE * np.median(spacings)
        self.gaps = np.maximum(distances[:, 1], self._scales[1:].min())
        if block:
            self.observed[:] = -1
            reach = np.linalg.norm(field.correlation.coordinates(block.offsets), axis=1).max()
            self.gaps = np.maximum(self.gaps, reach)
        if field.nuggets.any():
            self.gaps = np.maximum(self.gaps, _OF_BANDWIDTH * _bandwidths(tree, field, nearest))
        self._groups = _groups(Tree(self._near), self.gaps)
        self._group_of = np.empty(len(targets), np.intp)
        self._group_of[np.concatenate(self._groups)] = np.repeat(
            range(len(self._groups)), list(map(len, self._groups))
        )

    def krige(self, values: Floats, effort: Effort, settled: float) -> tuple[Floats, Floats]:
        """The means and variances. A cover doubles until that lowers no variance by the share `settled`."""
        field, workers, count = self._field, self._workers, len(self.gaps)
        self._hierarchy = hierarchy = Hierarchy(
            self._tree, field.correlation, field.nuggets, effort.longest, effort.tolerated
        )
        extended, mine = (
            hierarchy.extend(values),
            range(workers.ranks.rank, len(self._groups), workers.ranks.size),
        )
        found, self._sizes = np.zeros((count, values.shape[1] + 1)), np.zeros(len(self._groups), np.intp)
        subject = self._table, self._points, field.nuggets, hierarchy.averages

        def krige(group: int) -> None:
            rows = self._groups[group]
            fewest = _MOST_DOUBLINGS if self._remote[rows].any() else 1
            for doublings in range(_MOST_DOUBLINGS + 2):
                members = self._members(group, size := effort.neighbours << doublings >> 1)
                nodes = self._targets[:, rows].reshape(len(self._targets), -1)
                if (
                    found_here := workers.kernels.condition(*subject, members, nodes, self._weights, extended)
                ) is None:
                    break
                kriged = found_here[0], self._variance - found_here[1]
                fall = np.where(self.observed[rows] < 0, found[rows, -1] - (1 + settled) * kriged[1], 0.0)
                found[rows], self._sizes[group] = np.column_stack(kriged), size
                if len(members) == self._tree.n or (doublings >= fewest and (fall <= 0).all()):
                    break
            workers.meter.advance(1 / len(mine))

        for_each(krige, mine, workers.threads)
        if not workers.ranks.sum(self._sizes).all():
            raise NotPositiveDefiniteError(
                "the covariance matrix is not positive definite in FP64 among the neighbours of a target: "
                "the field is too smooth for points this close; add a nugget, or lower the smoothness or the "
                "range"
            )
        workers.ranks.sum(found)
        return found[:, :-1], found[:, -1]

    def weights(self, rows: Indices) -> Floats:
        """Those of the sites in the last `krige`, with a column for each of a few targets."""
        kernels, averages = self._workers.kernels, self._hierarchy.averages
        weights = np.zeros((len(self._hierarchy), len(rows)))
        for column, row in enumerate(rows):
            members = self._members(group := self._group_of[row], self._sizes[group])
            lengths = averages.lengths[members]
            firsts = lengths.cumsum() - lengths
            points = np.repeat(averages.starts[members] - firsts, lengths) + np.arange(lengths.sum())
            towards = self._weights @ kernels.between(
                self._table, self._targets[:, row], self._points[:, points]
            )
            towards = np.add.reduceat(towards * averages.weights[points], firsts) / averages.totals[members]
            among = kernels.covariances(self._table, self._points, self._field.nuggets, averages, members)
            weights[members, column] = cho_solve(cho_factor(among, lower=True), towards)
        return self._hierarchy.fold(weights)

    def _members(self, group: int, size: int) -> Indices:
        rows = self._groups[group][None]
        places, sizes = self._near[rows], self.gaps[rows]
        if self._mirrored:
            places, sizes = with_antipodes(places, sizes)
        nodes, _ = covers(
            self._tree, self._scales, places, sizes, np.zeros(1, np.intp), 0, Budget(size, size)
        )
        found = self._hierarchy.of_node[nodes[nodes > 0]]
        return np.sort(found[found >= 0])


def _bandwidths(tree: Tree, field: Field, sites: Indices) -> Floats:
    """Around each of some sites, the widest radius across which noise hides the field's variation."""
    radii, found = tree.radii(), np.zeros(len(sites))
    for depth in reversed(range(tree.depth)):
        bounds, level = tree.bounds(depth), radii[1 << depth : 2 << depth]
        noises = np.minimum.reduceat(field.nuggets, bounds[:-1]) / np.diff(bounds)
        hidden = noises > variation(field.correlation, level)
        node = np.searchsorted(bounds, sites, "right") - 1
        found = np.where(hidden[node], level[node], found)
    return found


def _groups(tree: Tree, gaps: Floats) -> list[Indices]:
    """The rows of the largest nodes that are compact enough."""
    groups, radii, gaps = [], tree.radii(), gaps[tree.order]
    waiting = np.zeros(1, np.intp)
    for depth in range(tree.depth + 1):
        bounds = tree.bounds(depth)
        counts = np.diff(bounds)[waiting]
        if not (done := counts <= 1).all():
            least = np.minimum.reduceat(gaps, bounds[:-1])[waiting]
            done |= (counts <= _MOST_IN_GROUP) & (radii[(1 << depth) + waiting] <= _WIDEST * least)
        groups += [(bounds[i], bounds[i + 1]) for i in waiting[done & (counts > 0)]]
        waiting = (2 * waiting[~done, None] + np.arange(2)).ravel()
    return [tree.order[start:stop] for start, stop in sorted(groups)]
