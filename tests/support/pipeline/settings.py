"""What a test adds to the pipeline's settings. None of it belongs in a user's profile."""

QUICK = """
executor.pollInterval = '200ms'
executor.submitRateLimit = '100/1sec'
apptainer.runOptions = '--no-privs'
singularity.runOptions = '--no-privs'
"""


def probe(folder):
    """Config that makes each task's script note, in `seen`, its cards and whether it is in a container."""
    (folder / "probe.sh").write_text(
        '[[ $0 != *.command.sh ]] || echo "${CUDA_VISIBLE_DEVICES-none} ${APPTAINER_NAME-outside}" > seen\n'
    )
    return f"env.BASH_ENV = '{folder}/probe.sh'\n"


def launch_line(job_folder):
    """The command with which Nextflow starts a task's container."""
    return (job_folder / ".command.run").read_text().partition("nxf_launch() {\n")[2].partition("\n")[0]
