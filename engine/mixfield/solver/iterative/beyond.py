"""Products with the correlations among the sites and some targets together."""

from dataclasses import replace

import numpy as np

from mixfield.arrays import Floats
from mixfield.model.correlation import Correlation
from mixfield.model.sites import Sites
from mixfield.solver.field import Layout
from mixfield.solver.iterative.products import Products, boxes_for
from mixfield.solver.iterative.system import COLUMNS_AT_ONCE
from mixfield.solver.iterative.tree import Tree
from mixfield.solver.iterative.workers import Workers


def joint_product(
    sites: Sites, targets: Floats, correlation: Correlation, vectors: Floats, error: float, workers: Workers
) -> Floats:
    """R vectors, with no nugget. The rows are the sites' and then the targets', and those left out are zero.

    A target and the sites beside it share their boxes, so their errors cancel in a difference.
    """
    joint = replace(sites, points=np.vstack([sites.points, targets]), error_variances=None)
    order = Tree(correlation.coordinates(joint.points), sites.paired).order
    field = Layout(joint.take(order)).field(correlation)
    products = Products(field, boxes_for(field), error, workers)
    result = np.zeros((len(joint), vectors.shape[1]))
    result[: len(vectors)] = vectors
    for start in range(0, vectors.shape[1], COLUMNS_AT_ONCE):
        some = result[:, start : start + COLUMNS_AT_ONCE]
        some[order] = products.times(some[order], noisy=False)
    return result
