"""In CI, a test that skips is a failure, unless it needs hardware that is absent."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def test_only_absent_hardware_excuses_a_test(tmp_path):
    shutil.copy(Path(__file__).parent / "conftest.py", tmp_path)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_package')\n")
    (tmp_path / "test_two.py").write_text(
        "import pytest\n"
        "def test_gpu(): pytest.skip('needs hardware: a GPU')\n"
        "@pytest.mark.skipif(True, reason='no browser')\n"
        "def test_page(): pass\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"MIXFIELD_TEST_STRICT": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "1 skipped, 2 errors" in done.stdout
