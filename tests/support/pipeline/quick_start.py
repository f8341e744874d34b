"""Shortens the start of each Nextflow run with Java's archive of loaded classes."""

import fcntl
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from support.commands import run
from support.folders import ROOT

LAUNCHER = ROOT / "tools/nextflow/nextflow"
OPTIONS = "-Xms1g -Xmn800m -XX:MetaspaceSize=256m -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
# Java 17 searches a jar that has an index for each class that is absent, and archives no class of a signed jar.
SLOW_ENTRIES = re.compile(r"META-INF/(INDEX\.LIST|\w+\.(SF|RSA))")


def _copy_jars(folder):
    settings = run(LAUNCHER, "-v", env={"NXF_OPTS": "-XshowSettings:properties"}).stderr
    for jar in map(Path, re.findall(r"^ +(?:java.class.path = )?(/.*\.jar)$", settings, re.MULTILINE)):
        with zipfile.ZipFile(jar) as original, zipfile.ZipFile(folder / jar.name, "w") as copy:
            for name in original.namelist():
                if not SLOW_ENTRIES.fullmatch(name):
                    copy.writestr(name, original.read(name))


def _variables(folder, archive_option):
    options = f"{OPTIONS} -XX:{archive_option}={folder}/classes.jsa"
    return {"NXF_JARS": str(folder), "NXF_OPTS": options}


def quick_start(env):
    """Return the environment for LAUNCHER: Nextflow's jars, and an archive of their loaded classes."""
    if " " in str(ROOT):  # NXF_OPTS is split at spaces
        return {}
    sources = b"".join(path.read_bytes() for path in (Path(__file__), LAUNCHER.with_name("pom.xml")))
    key = zlib.crc32(sources + run("java", "-version").stderr.encode())
    folder = ROOT / ".pytest_cache" / f"nextflow-{key:08x}"
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "classes.jsa").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            _copy_jars(folder)
            (folder / "empty").touch()
            stubs = "-stub", "--analysis", "snps", "--input", "empty", "--fasta", "empty", "--outdir", "results"
            run(LAUNCHER, "run", ROOT, *stubs, cwd=folder, env=env | _variables(folder, "ArchiveClassesAtExit"))
    return _variables(folder, "SharedArchiveFile")
