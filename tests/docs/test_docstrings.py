"""Each public function shows its use in its docstring, and that example gives what it says."""

import doctest
import inspect

import pytest

import mixfield as mf

PUBLIC = {name: getattr(mf, name) for name in mf.__all__}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)}
METHODS = {"Fit.predict": mf.Fit.predict, "Fit.simulate": mf.Fit.simulate}
SETTINGS = {name: PUBLIC[name] for name in ("Model", "Compute", "Search", "Kernel", "Parameter")}
SHOWN = FUNCTIONS | METHODS | SETTINGS


@pytest.mark.parametrize("name", SHOWN)
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(SHOWN[name].__doc__, {}, name, None, 0)
    assert any(f"{name.split('.')[-1]}(" in example.source for example in test.examples)
    assert any(example.want for example in test.examples)
    assert doctest.DocTestRunner().run(test).failed == 0
