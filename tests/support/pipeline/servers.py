"""Starts a real SLURM, container engine and registry, on 127.0.0.1 and in a scratch folder. This needs root."""

import json
import os
import re
import socket
import stat
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.commands import run


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


@contextmanager
def daemon(log, *command, env=None):
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, command)), env=os.environ | (env or {}), stdout=file, stderr=file)
    try:
        yield
    finally:
        process.terminate()
        process.wait(60)


SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=512
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
EnforcePartLimits=ALL
MinJobAge=3600
GresTypes=gpu
NodeName=cpu1 NodeHostname={host} NodeAddr=127.0.0.1 {size} Port={ports[1]}
NodeName=gpu1 NodeHostname={host} NodeAddr=127.0.0.1 {size} Port={ports[2]} Gres=gpu:{gpu_type}:2
"""


class Slurm:
    def __init__(self, env):
        self.env = env

    def __call__(self, *command):
        return run(*command, env=self.env).stdout

    def records(self):
        records = self("scontrol", "--oneliner", "show", "job").splitlines()
        return [dict(re.findall(r"(\S+?)=(.*?)(?= +\S+=| *$)", record)) for record in records]

    def jobs(self, folder):
        """SLURM's own record of each job that ran under a folder, by the name of its process."""
        return [
            job | {"process": re.search("PYGPU_[A-Z]+|MULTIQC", job["JobName"])[0]}
            for job in self.records()
            if Path(job.get("WorkDir", "")).is_relative_to(folder)
        ]


@contextmanager
def slurm_cluster(folder, cpu_queues, gpu_queues, gpu_type, size="CPUs=32 RealMemory=131072"):
    """A node with no GPU and one that declares two. A queue is a partition's name, and perhaps its settings."""
    folder.chmod(0o755)
    for card in 0, 1:
        os.mknod(folder / f"gpu{card}", stat.S_IFCHR, os.makedev(1, 3))  # another /dev/null
    (folder / "gres.conf").write_text(f"NodeName=gpu1 Name=gpu Type={gpu_type} File={folder}/gpu[0-1]\n")
    host = socket.gethostname().partition(".")[0]
    assert socket.gethostbyname(host).startswith("127."), "SLURM listens on the host's name, which must be loopback"
    (folder / "slurm.conf").write_text(
        SLURM_CONF.format(folder=folder, host=host, ports=free_ports(3), gpu_type=gpu_type, size=size)
        + "".join(f"PartitionName={queue} Nodes=cpu1\n" for queue in cpu_queues)
        + "".join(f"PartitionName={queue} Nodes=gpu1\n" for queue in gpu_queues)
    )
    run("mungekey", "--create", "--keyfile", folder / "munge.key")
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    slurm = Slurm({"SLURM_CONF": str(folder / "slurm.conf")})
    with ExitStack() as stack:
        # --force, since other users cannot reach a socket under pytest's folders.
        stack.enter_context(daemon(folder / "munged.log", "munged", "-F", "--force", f"-S{folder}/munge.sock", *files))
        wait_for((folder / "munge.sock").exists, "munged")
        stack.enter_context(daemon(folder / "slurmctld.log", "slurmctld", "-D", env=slurm.env))
        for node in "cpu1", "gpu1":
            stack.enter_context(daemon(folder / f"{node}.log", "slurmd", "-D", "-N", node, env=slurm.env))
        wait_for(lambda: set(slurm("sinfo", "--noheader", "--format=%t").split()) == {"idle"}, f"SLURM in {folder}")
        stack.callback(slurm, "scancel", "--user=root")
        yield slurm


CONTAINERS_CONF = """
[containers]
netns = "host"
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
compression_format = "zstd"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "{folder}/engine"
"""


@contextmanager
def container_engine(folder):
    """Podman, which also serves Docker's clients, and a registry. Yields their environment and its address."""
    (port,) = free_ports(1)
    registry = f"127.0.0.1:{port}"
    served = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": f"{folder}/registry"}},
        "http": {"addr": registry},
    }
    # With a runroot of over 50 characters, Podman never removes a container, and `docker run --rm` waits for ever.
    short = tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)
    settings = {
        "CONTAINERS_CONF": CONTAINERS_CONF.format(folder=folder),
        "CONTAINERS_STORAGE_CONF": f'[storage]\ndriver="overlay"\ngraphroot="{folder}/disk"\nrunroot="{short.name}"\n',
        "CONTAINERS_REGISTRIES_CONF": f'[[registry]]\nlocation="{registry}"\ninsecure=true\n',
    }
    for name, text in (settings | {"registry.yml": json.dumps(served)}).items():
        (folder / name).write_text(text)
    env = {name: str(folder / name) for name in settings} | {"DOCKER_HOST": f"unix://{folder}/podman.sock"}
    with (
        short,
        daemon(folder / "registry.log", "docker-registry", "serve", folder / "registry.yml"),
        daemon(folder / "podman.log", "podman", "system", "service", "--time=0", env["DOCKER_HOST"], env=env),
    ):
        wait_for(lambda: "listening on" in (folder / "registry.log").read_text(), "the registry")
        wait_for((folder / "podman.sock").exists, "Podman")
        try:
            yield env, registry
        finally:
            run("podman", "rmi", "--all", "--force", env=env)
