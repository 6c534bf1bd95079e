"""The rows of the whitening matrix U, from coarse to fine, and what each is regressed on.

A level of U splits every node at one depth of the tree in four. Given the node's own average, three of its
four parts are new. A group takes those of one subtree, so the new averages number n in all.
"""

from itertools import pairwise

import numpy as np

from mixfield.arrays import Floats, Indices
from mixfield.devices.kernels.contract import Groups
from mixfield.linalg.ranks import Ranks
from mixfield.linalg.tasks import for_each
from mixfield.model.correlation import Correlation
from mixfield.solver.iterative.averages import Hierarchy
from mixfield.solver.iterative.efforts import Effort
from mixfield.solver.iterative.neighbours import (
    Budget,
    covers,
    feels_antipodes,
    scales_of,
    spacings,
    with_antipodes,
)
from mixfield.solver.iterative.tree import Tree

_GROUPS_IN_SEARCH = 64
_ENTRIES_IN_BATCH = 300_000
# With fewer points than this in a node of the last level, its groups take twice as many nodes.
_FULL_NODE = 2.8
# Coarse levels have few groups and errors of their own, so each gets more neighbours than the one below.
_GROWTH, _MOST_GROWTH = 1.3, 2.0
# A group that is long, or in pieces, needs more neighbours than a round one. These are shares of the usual.
_FEWEST, _MOST = 0.85, 2.0


class Pattern:
    """This rank's groups. It has a run of those on each level, and its rows are theirs in that order.

    Attributes:
        places: The row of the whole U for each of this rank's.
        levels: Where each level's groups begin, and where the last one's end.
        batches: Of groups, each worth a task.
        log_jacobian: log det of the map from the points' values to the new averages.
    """

    def __init__(
        self,
        tree: Tree,
        correlation: Correlation | None,
        nuggets: Floats,
        effort: Effort,
        ranks: Ranks,
        threads: int,
    ) -> None:
        self.hierarchy = Hierarchy(tree, correlation, nuggets, effort.longest, effort.tolerated)
        self._tree, self._scales, self._threads = tree, scales_of(tree), threads
        self._mirrored = feels_antipodes(correlation)
        of_node, totals = self.hierarchy.of_node, self.hierarchy.averages.totals
        depths = range(tree.depth - 2, effort.span, -2)
        top = depths[-1] if depths else tree.depth
        own = of_node[None, 1 << top : 2 << top]
        levels, rows = [(own[:, :0], own)][: ranks.rank == 0], int(np.sum(own >= 0))
        places, self.log_jacobian = [np.arange(rows * len(levels))], 0.0
        for coarseness, depth in reversed(list(enumerate(depths))):
            span = effort.span + (not coarseness and tree.n < _FULL_NODE * 2**depth)
            parts = of_node[4 << depth : 8 << depth].reshape(-1, 4).copy()
            firsts = np.arange(len(parts)), np.argmax(parts >= 0, axis=1)
            self.log_jacobian += float(
                np.log(totals[parts[firsts]] / totals[of_node[1 << depth : 2 << depth]]).sum()
            )
            parts[firsts] = -1
            own = parts.reshape(-1, 4 << span)
            start, stop = (len(own) * (ranks.rank + side) // ranks.size for side in (0, 1))
            count = round(effort.neighbours * min(_GROWTH**coarseness, _MOST_GROWTH))
            levels.append((self._neighbours(depth, span, range(start, stop), count), own[start:stop]))
            ends = rows + np.append(0, np.sum(own >= 0, axis=1).cumsum())
            places.append(np.arange(ends[start], ends[stop]))
            rows = int(ends[-1])
        self.places = np.concatenate(places)
        self.levels = np.cumsum([0, *(len(own) for _, own in levels)])
        self.groups = _packed(levels)
        cuts = np.flatnonzero(np.diff(self.groups.entries[:-1] // _ENTRIES_IN_BATCH, prepend=-1))
        self.batches = [range(*ends) for ends in pairwise([*cuts, self.levels[-1]])]
        del self._scales

    def whole(self, mine: Floats, ranks: Ranks) -> Floats:
        """Every row of a product with U, from each rank's own."""
        if ranks.size == 1:
            return mine
        rows = np.zeros((self._tree.n, mine.shape[1]))
        rows[self.places] = mine
        return ranks.sum(rows)

    def _neighbours(self, depth: int, span: int, groups: range, count: int) -> Indices:
        """Every group's neighbours reach as far as `count` do for the usual group, within limits."""
        first = 1 << depth - span
        sample = first + np.unique(np.arange(_GROUPS_IN_SEARCH) * first // _GROUPS_IN_SEARCH)
        reaches = np.sort(self._covers(sample, depth, span, Budget(count, count))[1])
        budget = Budget(round(_FEWEST * count), round(_MOST * count), float(reaches[(len(reaches) - 1) // 2]))
        found = np.empty((len(groups), budget.most), np.intp)

        def search(start: int) -> None:
            roots = first + np.array(groups[start : start + _GROUPS_IN_SEARCH])
            nodes = self._covers(roots, depth, span, budget)[0]
            found[start : start + len(roots)] = np.sort(self.hierarchy.of_node[nodes])

        for_each(search, range(0, len(groups), _GROUPS_IN_SEARCH), self._threads)
        return found

    def _covers(self, roots: Indices, depth: int, span: int, budget: Budget) -> tuple[Indices, Floats]:
        """A group's members are the parts of its nodes, each with the spacing around it as its size."""
        tree, of_node, averages = self._tree, self.hierarchy.of_node, self.hierarchy.averages
        parts = (roots[:, None] << span + 2) + np.arange(4 << span)
        members = np.where(of_node[parts] < 0, of_node[parts ^ 1], of_node[parts])
        starts = averages.starts[members]
        places = (tree.points[starts] + tree.points[starts + averages.lengths[members] - 1]) / 2
        spacings(places, self._scales[roots], sizes := np.empty(parts.shape))
        if self._mirrored:
            places, sizes = with_antipodes(places, sizes)
        return covers(tree, self._scales, places, sizes, roots, depth, budget)


def _packed(levels: list[tuple[Indices, Indices]]) -> Groups:
    """From each level's neighbours and own members, with a row for each group and -1 for a blank."""
    empty = np.empty(0, np.intp)
    whole = [np.hstack(level) for level in levels]
    sizes = np.concatenate([empty, *(np.sum(each >= 0, axis=1) for each in whole)])
    owns = np.concatenate([empty, *(np.sum(own >= 0, axis=1) for _, own in levels)])
    members = np.concatenate([empty, *(each[each >= 0] for each in whole)])
    return Groups(members, *(np.append(0, counts.cumsum()) for counts in (sizes, owns, sizes * owns)))
