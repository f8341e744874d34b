PYTHON ?= python3
PIP := .venv/bin/pip
VENV := $(CURDIR)/.venv

# The launcher in tools/ comes last, so that your own `nextflow` is the one that runs.
export PATH := $(VENV)/bin:$(PATH):$(CURDIR)/tools/nextflow

.PHONY: help demo test test-cluster lint nextflow

help:
	@echo "make demo          run the pipeline on simulated data, in ./demo"
	@echo "make test          run the tests"
	@echo "make test-cluster  as root: test the image, SLURM, the sites and nf-core's tools"
	@echo "make lint          run ruff, mypy and import-linter"

demo: nextflow .venv/.base
	.venv/bin/pygpu example demo/data
	cd demo && nextflow run "$(CURDIR)" --input data/samplesheet.csv --fasta data/reference.fa --outdir results
	@echo
	@echo "The results are in $(CURDIR)/demo/results:"
	@cd demo/results && find . -name multiqc_data -prune -o -type f -print | sort | sed 's|^\./|  |'
	@echo
	@echo "Open the report in a browser: $(CURDIR)/demo/results/report.html"

# A file's tests share their runs, so each file stays with one worker. In order, the slow pipeline tests start first.
test: nextflow .venv/.dev
	.venv/bin/pytest tests --ignore tests/cluster --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# One worker builds the image and runs what needs it, while the other runs the rest.
test-cluster: nextflow .venv/.cluster
	.venv/bin/pytest tests/cluster --numprocesses 2 --dist loadgroup

lint: .venv/.dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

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
	$(PIP) install --quiet --constraint constraints.txt --editable '.[multiqc]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv/bin/pip
	$(PIP) install --quiet --constraint constraints.txt --editable '.[dev,multiqc]'
	@touch $@ .venv/.base

.venv/.cluster: .venv/.dev
	$(PIP) install --quiet --constraint constraints.txt --editable '.[cluster]'
	@touch $@
