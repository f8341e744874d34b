"""A real Galaxy, with the job configuration that `pygpu site` writes for a real SLURM and the image."""

import ctypes
import json
import os
from pathlib import Path

import pytest
from support.commands import pygpu, run
from support.folders import ROOT
from support.pipeline.portal import GALAXY, SETTINGS, Portal
from support.pipeline.servers import daemon, slurm_cluster, wait_for

NEW_NETWORK = 0x40000000  # CLONE_NEWNET


@pytest.fixture(scope="session")
def container(request):
    """Get the image, and then leave the network: Galaxy would ask other hosts for tutorials and citations."""
    image = os.environ.get("PYGPU_TEST_SIF") or request.getfixturevalue("sif")
    assert ctypes.CDLL(None).unshare(NEW_NETWORK) == 0
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # SLURM wants an address other than 127.0.0.1
    return Path(image).absolute()


@pytest.fixture(scope="session")
def cluster(container, tmp_path_factory):
    with slurm_cluster(tmp_path_factory.mktemp("slurm"), ["batch Default=YES"], ["cards"], "a100") as started:
        yield started


@pytest.fixture(scope="session")
def before_script(tmp_path_factory):
    """The cards are only declared, so jobs that have one compute on the CPU."""
    script = tmp_path_factory.mktemp("site") / "before.sh"
    script.write_text("export APPTAINER_NO_PRIVS=true\nexport PYGPU_DEVICE=cpu\n")
    return script


@pytest.fixture(scope="session")
def portal(cluster, container, before_script, tmp_path_factory):
    folder = tmp_path_factory.mktemp("galaxy")
    site = {
        "engine": "apptainer",
        "container": str(container),
        "cpu_queue": "batch",
        "gpu_queue": "cards",
        "gpu_type": "a100",
        "options": "--comment=portal",
        "before_script": f"source {before_script}",
        "gpu_limits": {"cpus": 2, "time": "3 h"},
        "queue_size": 4,
    }
    (folder / "site.yml").write_text(json.dumps(site))
    pygpu("site", folder / "site.yml", "-o", folder / "job_conf.yml")
    changes = {
        "JOB_CONFIG_FILE": folder / "job_conf.yml",
        "TOOL_DATA_TABLE_CONFIG_PATH": SETTINGS / "tools/tool_data_table_conf.xml.test",
        "TOOL_DATA_PATH": SETTINGS / "tools/test-data",  # which Galaxy lets containers read
        "BOOTSTRAP_ADMIN_API_KEY": "bootstrap",
        "ADMIN_USERS": "admin@example.org",
    }
    env = {f"GALAXY_CONFIG_OVERRIDE_{name}": str(value) for name, value in changes.items()}
    env |= cluster.env | {"PYGPU_CACHE_DIR": str(folder / "kernels"), "PYTHONPATH": ""}
    log, address = folder / "start.log", "http://127.0.0.1:8080"
    with daemon(log, ROOT / "bin/start_galaxy.sh", GALAXY, folder, 8080, env=env):
        wait_for(lambda: log.read_text().count("\n") > 1, "Galaxy", 900)
        assert f"Galaxy is at {address}" in log.read_text(), log.read_text()
        first = Portal(address, "bootstrap")
        user = first.post("users", username="admin", email="admin@example.org", password="for-tests")
        yield Portal(address, first.post(f"users/{user['id']}/api_key"))
