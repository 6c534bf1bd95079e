import itertools
import math
import queue
import sys

from mixfield.cli import messages
from mixfield.cli.parsing import parse_select
from mixfield.cli.records import print_json


def test_a_log_gets_a_few_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr(messages.time, "monotonic", itertools.count().__next__)
    with messages.progress("fitting") as show:
        for step in range(1, 50):
            show(f"step {step}")
    expected = ["fitting", *(f"  {seconds} s: step {seconds}" for seconds in (5, 10, 20, 40))]
    assert capsys.readouterr().err.splitlines() == expected


def test_a_log_gets_lines_from_work_that_reports_nothing(monkeypatch):
    lines = queue.Queue()
    monkeypatch.setattr(messages, "tell", lines.put)
    monkeypatch.setattr(messages, "_FIRST_LINE_SECONDS", 0.01)
    with messages.progress("kriging"):
        assert lines.get() == "kriging"
        assert lines.get(timeout=60).endswith(" s: kriging")


def test_a_terminal_gets_a_live_line_with_no_markup(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with messages.progress("fitting") as show:
        show("[bold]7")
    out, err = capsys.readouterr()
    assert "fitting: [bold]7" in err
    assert not out


def test_json_is_strict(capsys):
    print_json({"a": math.nan, "b": {"c": (1.5, -math.inf)}})
    assert capsys.readouterr().out == '{"a": null, "b": {"c": [1.5, null]}}\n'


def test_only_whole_numbers_are_positions():
    chosen = parse_select(["time=2010-01-01 06:00, level=850.0", "member=3"])
    assert chosen == {"time": "2010-01-01 06:00", "level": "850.0", "member": 3}
