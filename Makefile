PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# mpi4py would load an MPI in .venv before the site's own, so one is installed only where there is none.
MPI := $(if $(filter-out $(CURDIR)/$(BIN)/%,$(wildcard $(addsuffix /mpiexec,$(subst :, ,$(PATH))))),mpi,mpich)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test studies cluster-tests lint benchmarks gpu-check

demo: $(VENV)/installed
	$(BIN)/snakemake --cores all --configfile config/demo.yaml --quiet rules host
	@echo "Report: results/demo/report.html"

# The tests start hundreds of processes, and each would otherwise compile the package if Python may not cache it.
test: $(VENV)/installed
	$(BIN)/python -m compileall -q engine
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not study"

# The tests that make many seeded fits, to check the searches' statuses and the coverage of intervals,
# and any other that takes more than a few seconds. .ci/run runs both sets.
studies: $(VENV)/installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m study

# Campaigns on two Slurm nodes, with MPICH, Open MPI and conda: see docs/clusters.md.
cluster-tests:
	tests/cluster/run

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# Everything that docs/benchmarks.md reports. It needs the machine to itself.
benchmarks: $(VENV)/installed-rivals
	benchmarks/run

# Installs nothing, so that it runs on a bare GPU node: see docs/gpus.md.
OUT ?= results
gpu-check:
	PYTHONPATH="$(CURDIR)/engine:$$PYTHONPATH" $(PYTHON) benchmarks/gpu_check.py "$(OUT)/gpu-check.json"

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mixfield needs Python 3.11 or newer: run make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@echo "Installing mixfield and its dependencies into $(VENV)"
	$(BIN)/pip install --quiet --editable '.[bf16,demo,gis,$(MPI),parquet,r,test]'
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
