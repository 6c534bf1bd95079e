import pytest

from mixfield.solver import choice


@pytest.fixture
def few_are_many(monkeypatch):
    """`auto` takes the iterative solver for a few hundred points."""
    monkeypatch.setattr(choice, "_FAST_FROM", 100)
