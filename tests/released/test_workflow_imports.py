"""What campaign folders import: today's use one public module, and release 1's keep their old paths."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from mixfield import released, workflow
from mixfield.campaign.originals import current_originals

# A name may be added here, and never removed.
PUBLIC = {
    *("LAUNCH", "SLURM", "TABLES", "Cluster", "InputError", "Plan", "as_argument", "check_local_run"),
    *("draw_report", "local_cores", "local_resources", "read_site", "read_tree", "validate"),
    *("environment_file", "supervise_slurm_jobs"),
}


def imports(files):
    """The module and name of each import from mixfield. Rules are not Python, so this reads lines."""
    code = "\n".join(text.decode() for name, text in files.items() if name.suffix in ("", ".py", ".smk"))
    assert not re.search(r"(?m)^\s*import mixfield", code)
    statements = re.findall(r"(?m)^\s*from (mixfield\S*) import (\([^)]*|.*)", code)
    return {(module, name) for module, names in statements for name in re.findall(r"\w+", names)}


def test_what_init_copies_imports_the_public_module_alone():
    assert set(workflow.__all__) == PUBLIC
    assert imports(current_originals().files) == {("mixfield.workflow", name) for name in PUBLIC}
    assert all(hasattr(workflow, name) for name in PUBLIC)


def test_the_public_module_loads_no_library_for_tables_or_figures():
    heavy = {"pandas", "xarray", "netCDF4", "matplotlib", "seaborn", "jinja2", "mixfield.report"}
    code = f"import sys, mixfield.workflow; sys.exit(sorted({heavy} & set(sys.modules)) or None)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_import_of_release_1s_folder_is_listed_and_resolves(study):
    paths = [Path("Snakefile"), *Path("workflow").rglob("*.smk"), *Path("reports").glob("*.py")]
    found = imports({path: path.read_bytes() for path in paths})
    assert found == {(f"mixfield.{path}", name) for path, names in released.IMPORTS.items() for name in names}
    assert [(module, name) for module, name in found if not hasattr(import_module(module), name)] == []


def test_release_1s_scripts_see_only_release_1s_parameters(monkeypatch):
    for module, name in (("summaries", "QUANTITIES"), ("pairs", "SHIFTS")):
        monkeypatch.setattr(import_module(f"mixfield.campaign.tables.{module}"), name, ["angle"])
        monkeypatch.delitem(sys.modules, f"mixfield.campaign.{module}", raising=False)
    parameters = ("variance", "range", "smoothness", "nugget")
    quantities = (*parameters, "microergodic")
    assert parameters == import_module("mixfield.inference.settings").PARAMETERS
    assert quantities == import_module("mixfield.campaign.summaries").QUANTITIES
    assert [f"{name}_shift" for name in quantities] == import_module("mixfield.campaign.pairs").SHIFTS
