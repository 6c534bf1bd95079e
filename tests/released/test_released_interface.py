"""A program that was written against a release keeps working."""

from pathlib import Path

from public_interface import describe, is_demand

# This default gave a wrong result. It is now the prediction's nugget.
CORRECTED = {"python score(nugget) is by default 0.0"}


def test_every_released_name_flag_and_key_is_kept_and_none_is_newly_required(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    now = set(describe())
    for file in Path(__file__).parent.glob("version-*/interface.txt"):
        released = set(file.read_text().splitlines())
        assert sorted(line for line in released - now - CORRECTED if not is_demand(line)) == []
        subjects = (line.removesuffix(" is required") for line in now - released if is_demand(line))
        assert sorted(each for each in subjects if _owner(each) in released) == []
    assert "python fit(values) may stand at position 1" in released


def _owner(subject):
    """What a caller used before the demand was made: the function, the command or the config's section."""
    return subject.rpartition({"python": "(", "command": ":"}.get(subject.split()[0], "."))[0]
