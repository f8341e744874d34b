"""A cluster's description, or the output of sinfo, to a profile."""

from support.folders import ROOT
from support.samples.site import SINFO

from fuzz.damage import damaged
from pygpu.sites import write_site_profile

DESCRIPTIONS = [path.read_bytes() for path in sorted(ROOT.glob("conf/sites/*.yml"))]
WORDS = b"[", b"{", b": ", b"- ", b"&a ", b"*a", b"!!int ", b'"\\ud800"', b"? ", b"|", b"0", b"-", b":", b",", b"gpu:"


def trial(rng, folder):
    source, is_table = folder / "cluster", rng.random() < 0.5
    source.write_bytes(damaged(rng, SINFO.encode() if is_table else rng.choice(DESCRIPTIONS), WORDS))
    given = {"sinfo" if is_table else "description": source}
    write_site_profile(folder / rng.choice(["site.config", "job_conf.yml"]), container="pygpu.sif", **given)
