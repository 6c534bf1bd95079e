from types import SimpleNamespace

import pytest

from mixfield.cli.main import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. A line is split at spaces, and a list is taken as it is."""
    monkeypatch.chdir(tmp_path)

    def run_line(line, code=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split() if isinstance(line, str) else line)
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return SimpleNamespace(out=out, err=err)

    return run_line
