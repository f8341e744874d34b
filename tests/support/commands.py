"""Run pygpu and outside tools."""

import os
import subprocess
import sys

import pysam
from click.testing import CliRunner

from pygpu.cli import main

PYGPU = [sys.executable, "-m", "pygpu"]


def pygpu(*arguments, status=0):
    """Run a command in this process, which has its kernels loaded."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code in (status if isinstance(status, tuple) else [status]), result.output
    return result


def run(*command, env=None, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env={**os.environ, **(env or {})}, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def picard(*arguments):
    """Java's optimising compiler would take longer than these runs."""
    return run("PicardCommandLine", *arguments, env={"JAVA_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}).stdout


def only_error(stderr):
    errors = [line for line in stderr.splitlines() if line.startswith("pygpu: error: ")]
    assert errors == stderr.splitlines()[-1:]
    assert all(line.startswith("pygpu: ") for line in stderr.splitlines())
    return errors[0]


def records(path, **options):
    with pysam.AlignmentFile(str(path), **options) as file:
        return list(file)


def lines(path, **options):
    return [record.to_string() for record in records(path, **options)]


def mapped_lines(output, *arguments):
    pygpu("map", *arguments, "-o", output, "--sample", "s")
    return lines(output)
