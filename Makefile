PYTHON ?= python3
PORT ?= 8080
pip = $(1)/bin/pip
VENV := $(CURDIR)/.venv
GALAXY := .galaxy/galaxy-26.1.1
PLANEMO := .galaxy/planemo-0.75.47

# The launcher in tools/ comes last, so that your own `nextflow` is the one that runs.
export PATH := $(VENV)/bin:$(PATH):$(CURDIR)/tools/nextflow

.PHONY: help demo galaxy test test-bounds test-cluster test-galaxy lint lint-galaxy nextflow

help:
	@echo "make demo          run the pipeline on simulated data, in ./demo"
	@echo "make galaxy        start a Galaxy with pygpu's tools on 127.0.0.1, in ./.galaxy"
	@echo "make test          run the tests"
	@echo "make test-bounds   run the CPU's tests with every index in a kernel checked"
	@echo "make test-cluster  as root: test the image, SLURM, the sites and nf-core's tools"
	@echo "make test-galaxy   as root: test the tools and workflows on a real Galaxy and SLURM"
	@echo "make lint          run ruff, mypy and import-linter"
	@echo "make lint-galaxy   run planemo's checks of the Galaxy tools"

demo: nextflow .venv/.base
	.venv/bin/pygpu example demo/data
	cd demo && nextflow run "$(CURDIR)" --input data/samplesheet.csv --fasta data/reference.fa --outdir results
	@echo
	@echo "The results are in $(CURDIR)/demo/results:"
	@cd demo/results && find . -name multiqc_data -prune -o -type f -print | sort | sed 's|^\./|  |'
	@echo
	@echo "Open the report in a browser: $(CURDIR)/demo/results/report.html"

galaxy: .venv/.base $(GALAXY)/.installed
	@bin/start_galaxy.sh $(GALAXY) .galaxy/data $(PORT)

# A file's tests share their runs, so each file stays with one worker. In order, the slow pipeline tests start first.
test: nextflow .venv/.dev
	.venv/bin/pytest tests --ignore tests/cluster --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# The cache's tests start from kernels that are not checked, and a GPU's code has no checks.
test-bounds: .venv/.dev
	NUMBA_BOUNDSCHECK=1 .venv/bin/pytest tests --ignore tests/cluster --ignore tests/runtime/test_kernel_cache.py \
		--ignore tests/runtime/test_gpu_compilation.py -m 'not gpu and not nextflow' --numprocesses auto --maxprocesses 4 --dist loadfile

# One worker builds the image and runs what needs it, while the other runs the rest.
test-cluster: nextflow .venv/.cluster
	.venv/bin/pytest tests/cluster --ignore tests/cluster/galaxy --numprocesses 2 --dist loadgroup

test-galaxy: .venv/.dev $(GALAXY)/.installed
	PYGPU_TEST_GALAXY=$(GALAXY) .venv/bin/pytest tests/cluster/galaxy

lint: .venv/.dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

lint-galaxy: $(PLANEMO)/.installed
	$(PLANEMO)/bin/planemo lint --report_level warn conf/galaxy/tools

# Runs before the installs, so that a missing Java is reported at once. Without `env`, older makes search the old PATH.
nextflow:
	@env nextflow -v

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "pygpu needs Python 3.11 or later. Name one: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ echo "Python's venv module is incomplete. On Debian or Ubuntu: sudo apt-get install python3-venv" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | .venv/bin/pip
	$(call pip,.venv) install --quiet --constraint constraints.txt --editable '.[multiqc]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv/bin/pip
	$(call pip,.venv) install --quiet --constraint constraints.txt --editable '.[dev,multiqc]'
	@touch $@ .venv/.base

.venv/.cluster: .venv/.dev
	$(call pip,.venv) install --quiet --constraint constraints.txt --editable '.[cluster]'
	@touch $@

# Galaxy and planemo each need an environment of their own, whose folder names the package and its version.
.galaxy/%/.installed: | .venv/bin/pip
	$(PYTHON) -m venv $(@D)
	$(call pip,$(@D)) install --quiet $(subst -,==,$*)
	@touch $@
