"""Read groups: the @RG lines of a SAM header (SAM specification, section 1.3)."""

import re
from collections.abc import Sequence

from pygpu.errors import UsageError

ReadGroup = dict[str, str]  # its line's fields in order, such as {"ID": "a", "SM": "b"}
READ_GROUP_BITS = 12  # for the index of a read group, or of a library
MOST_READ_GROUPS = 1 << READ_GROUP_BITS
_FIELD = re.compile(r"[A-Za-z][A-Za-z0-9]:[ -~]+|DS:.+")  # only a description may be UTF-8
_ILLUMINA_NAME = re.compile(r"[^:]+:\d+:(?P<flow_cell>[\w-]+):(?P<lane>\d+):\d+:\d+:\d+")  # then tile, x and y


def parse_read_group(line: str) -> ReadGroup:
    """A tab may be typed as a backslash and a t, as for bwa."""
    kind, *fields = line.replace("\\t", "\t").split("\t")
    group = {field[:2]: field[3:] for field in fields if _FIELD.fullmatch(field) and field.isprintable()}
    if kind != "@RG" or len(group) < len(fields) or "ID" not in group:
        raise UsageError(
            f"expected a read group such as '@RG\\tID:a\\tSM:b', in ASCII and with no field twice; found {line!r}"
        )
    return group


def header_read_groups(text: str) -> list[ReadGroup]:
    """Return the read groups of a file's header. Fields with no value are left out, and so is an ID's second line."""
    groups: dict[str, ReadGroup] = {}
    for line in re.findall(r"^@RG(\t.*)", text, re.MULTILINE):
        group = dict(re.findall(r"\t([A-Za-z][A-Za-z0-9]):([^\t\r\0]+)", line))
        if "ID" in group:
            groups.setdefault(group["ID"], group)
    return list(groups.values())


def with_defaults(given: ReadGroup, sample: str) -> ReadGroup:
    """Fill in the sample, library and platform where they are missing."""
    group = dict(given)
    if not _FIELD.fullmatch("SM:" + group.setdefault("SM", sample)):
        raise UsageError(
            f"SAM needs a sample name in printable ASCII, not {sample!r}. "
            "Give --sample a name of unaccented letters, digits, spaces and punctuation"
        )
    group.setdefault("LB", group["SM"])
    group.setdefault("PL", "ILLUMINA")
    return group


def add_platform_unit(group: ReadGroup, read_name: str) -> None:
    """Give a group that has no PU the flow cell and lane of an Illumina read's name, and its library.

    GATK recalibrates each PU apart, so libraries that share a lane need different ones.
    """
    if found := _ILLUMINA_NAME.match(read_name):
        group.setdefault("PU", f"{found['flow_cell']}.{found['lane']}.{group['LB']}")


def read_group_line(group: ReadGroup) -> str:
    return "\t".join(["@RG", *(f"{name}:{value}" for name, value in group.items())])


def libraries_of(groups: Sequence[ReadGroup]) -> list[str]:
    """Return the distinct libraries, in the order of their first read groups."""
    return list(dict.fromkeys(group["LB"] for group in groups))
