import numpy as np
import pytest

import mixfield as mf

THETA = {"variance": 1.5, "range": 0.162, "smoothness": 0.6}
XY = np.random.default_rng(0).random((30, 2))
Z = np.random.default_rng(1).standard_normal(30)


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            {"values": changed(Z, 4, np.nan)},
            "values hold 1 numbers that are not finite, the first at index 4",
        ),
        ({"locations": changed(XY, (2, 1), np.inf)}, "locations hold .* index 2, 1"),
        ({"values": np.ma.masked_greater(Z, 1)}, "masked"),
        ({"values": Z[:-1]}, "each of 30 points"),
        ({"values": ["a"] * 30}, "real numbers"),
        ({"locations": XY.T}, "2 or 3 coordinates"),
        ({"theta": THETA | {"variance": 0}}, "variance is 0: it must be above zero"),
        ({"theta": THETA | {"nugget": -1}}, "nugget is -1"),
        ({"theta": THETA | {"range": np.nan}}, "range is nan"),
        ({"theta": THETA | {"smoothness": 2.1}}, "at most 2"),
        ({"theta": THETA | {"sill": 1}}, "sill"),
        ({"theta": {"variance": 1}}, "lacks range and smoothness"),
        ({"model": mf.Model(kernel="exponential")}, "no smoothness to set"),
        ({"model": mf.Model(kernel="matern", distance="great-circle")}, "use chordal"),
        ({"model": mf.Model(distance="chordal"), "locations": XY * 200}, "longitude"),
        ({"locations": changed(XY, [9, 20], XY[2])}, r"rows 3, 10, 21\): add a nugget"),
        (
            {"model": mf.Model(distance="chordal"), "locations": changed(XY, [0, 1], [[10, 90], [50, 90]])},
            "rows 1, 2",
        ),
        (
            {
                "model": mf.Model(distance="chordal"),
                "locations": changed(XY, [0, 1], [[-0.1, 5], [359.9, 5]]),
            },
            "rows 1, 2",
        ),
        ({"covariates": np.column_stack([Z**2, 3 - 2 * Z**2])}, "collinear: covariate 2"),
        ({"covariates": np.full(30, 0.1)}, "collinear: covariate 1"),
        ({"model": mf.Model(trend="linear"), "locations": XY[:, [0, 0]]}, "collinear: coordinate y"),
    ],
)
def test_loglik_names_the_cause(arguments, cause):
    with pytest.raises(mf.InputError, match=cause):
        mf.loglik(**{"locations": XY, "values": Z, "theta": THETA} | arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"values": np.full(30, 2.5)}, "constant"),
        ({"values": XY @ [1, 2], "model": mf.Model(trend="linear")}, "trend explains the values exactly"),
        ({"locations": XY * 0, "model": mf.Model(nugget=True)}, "one location only"),
        ({"locations": XY * 1e200}, "locations span .*: rescale"),
        ({"covariates": np.column_stack([Z**2, 3 - 2 * Z**2])}, "collinear: covariate 2"),
        ({"locations": XY[:3], "values": Z[:3]}, "3 points are too few"),
        ({"locations": changed(XY, 9, XY[2])}, "rows 3, 10"),
        ({"model": mf.Model(distance="great-circle")}, "use chordal"),
        ({"search": mf.Search(lower={"range": 2}, upper={"range": 1})}, "not below its upper"),
        ({"search": mf.Search(start={"range": 2}, upper={"range": 1})}, "outside its bounds"),
        ({"search": mf.Search(method="paper", start={"range": 20})}, "outside its bounds"),
        ({"search": mf.Search(start={"nugget": 0.1})}, "estimate a nugget"),
        ({"search": mf.Search(fix={"range": 1}, upper={"range": 2})}, "do not fix it"),
    ],
)
def test_fit_names_the_cause(arguments, cause):
    with pytest.raises(mf.InputError, match=cause):
        mf.fit(**{"locations": XY, "values": Z} | arguments)


def test_targets_must_match_the_data():
    with pytest.raises(mf.InputError, match="targets have 3 coordinates"):
        mf.predict(XY, Z, [[0, 0, 0]], THETA)
    with pytest.raises(mf.InputError, match="targets have 0 covariates"):
        mf.predict(XY, Z, [[0, 0]], THETA, covariates=Z**2)


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda at, z, theta: mf.fit(at, z, model="matern"), "mixfield.Model"),
        (lambda at, z, theta: mf.fit(at, z, search="paper"), "mixfield.Search"),
        (lambda at, z, theta: mf.loglik(at, z, theta, compute="100D"), "mixfield.Compute"),
        (lambda at, z, theta: mf.predict(at, z, at, theta, model="matern"), "mixfield.Model"),
        (lambda at, z, theta: mf.simulate_conditional(at, z, at, theta, compute="auto"), "mixfield.Compute"),
        (lambda at, z, theta: mf.simulate(9, theta, model="matern"), "mixfield.Model"),
        (lambda at, z, theta: mf.loglik(at, z, list(theta.values())), "give a dict"),
    ],
)
def test_a_setting_of_the_wrong_kind_is_told_its_form(call, remedy):
    theta = {"variance": 1.5, "range": 0.1, "smoothness": 0.6}
    field = mf.simulate(20, theta)
    with pytest.raises(mf.InputError, match=remedy):
        call(field.locations, field.values[0], theta)
