import pytest

from pygpu.runtime.host_memory import host_memory


@pytest.mark.parametrize(("controller", "file"), [("", "memory.max"), ("memory", "memory.limit_in_bytes")])
def test_a_jobs_memory_limit_counts(tmp_path, controller, file):
    job = tmp_path / "sys/fs/cgroup" / controller / "job"
    for path, text in [
        (tmp_path / "proc/self/cgroup", f"2:cpu:/\n1:{controller}:/job/step\n"),
        (job / file, "5000\n"),
        (job / "step" / file, "max\n"),
    ]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert host_memory(tmp_path) == 5000
