"""The style sheet of the report's figures. tests/released/test_upgrade.py sees its edits on the page."""

from pathlib import Path

import pytest

from mixfield import InputError
from mixfield.report.looks import COLOURS
from mixfield.report.style import read_style


def test_a_style_without_colours_gets_those_of_the_shipped_one(tmp_path):
    (empty := tmp_path / "figures.mplstyle").touch()
    shipped = Path(__file__).parents[2] / "reports/figures.mplstyle"
    assert read_style(empty).colours == read_style(shipped).colours == COLOURS


@pytest.mark.parametrize("line", ["font.sise: 9", "font.size: large", "font.size 9"])
def test_a_line_that_matplotlib_cannot_read_is_refused(tmp_path, line):
    (path := tmp_path / "figures.mplstyle").write_text(f"# Ours.\n{line}\n")
    with pytest.raises(InputError, match=r"figures\.mplstyle.*line 2.*correct or delete that line"):
        read_style(path)
