import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.folders import ROOT

from pygpu.errors import DeviceError
from pygpu.example import write_example
from pygpu.runtime.backends.choice import open_backend

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--unpooled", action="store_true", help="give each device array its own allocation, for memcheck")


def pytest_configure(config):
    if config.getoption("unpooled"):
        with open_backend("cuda", 1) as backend:
            backend.xp.cuda.set_allocator(None)


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of tests' names, on which all workers must agree: gzip's hold the time."""
    return argname if isinstance(val, bytes) else None


def pytest_runtest_setup(item):
    """Without a card, GPU tests skip, unless they were asked for."""
    if item.get_closest_marker("gpu") and not item.config.getoption("markexpr").startswith(("gpu", "whole_card")):
        try:
            with open_backend("cuda", 1):
                return
        except DeviceError:
            pytest.skip("no usable GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _unskipped((yield), needs_card=bool(item.get_closest_marker("gpu")))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unskipped((yield), needs_card=False)


def _unskipped(report, needs_card):
    """CI has everything but a GPU, so there any other skip is a failure."""
    if report.skipped and os.environ.get("CI") and not needs_card:
        report.outcome, report.longrepr = "failed", f"CI may not skip a test: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def backend(device):
    with open_backend(device, 3) as opened:
        yield opened


@pytest.fixture
def one_card_as_many(monkeypatch):
    from pygpu.runtime.backends import cuda

    backend = cuda.CudaBackend
    monkeypatch.setattr(cuda, "CudaBackend", lambda threads, cards: backend(threads, cards=[0 for _ in cards]))


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    write_example(folder)
    return folder


@pytest.fixture(scope="session")
def outside_tools():
    for tool in "samtools", "bcftools", "bwa", "PicardCommandLine", "fastp", "mosdepth", "tabix":
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def _real(kind):
    folder = Path(os.environ.get("PYGPU_TEST_DATA", ROOT.parent / "shared" / "data"), kind)
    if not folder.is_dir():
        pytest.skip(f"no real {kind} in {folder}: set PYGPU_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def real_reads():
    return _real("reads")


@pytest.fixture(scope="session")
def real_sequences():
    return _real("sequences")


@pytest.fixture(scope="session")
def real_graphs():
    return _real("graphs")
