"""A setting that a later release adds moves no key, until a user sets it."""

from dataclasses import field, make_dataclass

import pytest
from pydantic import create_model

import mixfield as mf
from mixfield.campaign.config.sources import Extract
from mixfield.campaign.jobs import FitJob, SubsetJob
from mixfield.inference.fingerprints import fingerprint


def with_a_new_field(kind):
    new = [("later", int, field(default=0))]
    return make_dataclass(kind.__name__, new, bases=(kind,), frozen=True, kw_only=True)


@pytest.mark.parametrize("kind", [mf.Model, mf.Compute, mf.Search])
def test_in_a_checkpoint(kind):
    later = with_a_new_field(kind)
    assert fingerprint(later()) == fingerprint(kind())
    assert set(vars(fingerprint(later(later=1))).values()).isdisjoint(vars(fingerprint(kind())).values())


def test_in_a_fit_job():
    model = with_a_new_field(mf.Model)
    later = create_model("FitJob", __base__=FitJob, model=(model, ...), later=(bool, False))
    settings = {"arm": "a", "data": "d", "first": 1, "last": 1, "verify": True}
    settings |= {"compute": mf.Compute(), "search": mf.Search()}
    released = FitJob(model=mf.Model(), **settings).model_dump_json()
    assert later(model=model(), **settings).model_dump_json() == released
    changed = later(model=model(later=1), **settings).model_dump_json()
    assert changed.replace(',"later":1', "") == released != changed


def test_in_a_datasets_job():
    extract = create_model("Extract", __base__=Extract, later=(str | None, None))
    later = create_model("SubsetJob", __base__=SubsetJob, extract=(extract, ...))
    settings = {"name": "d", "seed": 1, "holdout": 0.1, "extract": {"path": "d.csv", "test": "t.csv"}}
    assert later(**settings).model_dump_json() == SubsetJob(**settings).model_dump_json()
