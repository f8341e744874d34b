import pytest

from pygpu.runtime.host_memory import free_host_memory, host_memory

MEMINFO = "MemFree:  1 kB\nMemAvailable:   9000 kB\n"


@pytest.fixture(autouse=True)
def outside_slurm(monkeypatch):
    for name in "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU":
        monkeypatch.delenv(name, raising=False)


def lay_out(root, files):
    for name, text in {"proc/meminfo": MEMINFO, **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    ("controller", "limit", "usage", "prefix"),
    [
        ("", "memory.max", "memory.current", ""),
        ("", "memory.high", "memory.current", ""),
        ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    ],
)
def test_a_jobs_limit_counts_and_its_cached_files_are_free(tmp_path, controller, limit, usage, prefix):
    job = f"sys/fs/cgroup/{controller}/job"
    files = {
        "proc/self/cgroup": f"2:cpu:/\n1:{controller}:/job/step\n",
        f"{job}/{limit}": "5000\n",
        f"{job}/{usage}": "4000\n",
        f"{job}/memory.stat": f"{prefix}shmem 1000\n{prefix}inactive_file 300\n{prefix}active_file 20\n",
        f"{job}/step/{limit}": "max\n",
    }
    lay_out(tmp_path, files)
    assert (host_memory(tmp_path), free_host_memory(tmp_path)) == (5000, 1320)


@pytest.mark.parametrize(
    ("variables", "free"),
    [
        ({}, 9000),
        ({"MEM_PER_NODE": "6"}, 5120),
        ({"MEM_PER_CPU": "2", "CPUS_ON_NODE": "3"}, 5120),
        ({"MEM_PER_NODE": "0"}, 9000),
        ({"MEM_PER_NODE": "64000"}, 9000),
    ],
)
def test_slurms_request_counts_without_a_cgroup(tmp_path, monkeypatch, variables, free):
    lay_out(tmp_path, {"proc/self/status": "VmHWM:\t 4000 kB\nVmRSS:\t 1024 kB\n"})
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert free_host_memory(tmp_path) == free << 10
