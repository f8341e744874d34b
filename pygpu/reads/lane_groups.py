"""Give a run's lanes their read groups: from the user's lines, from the headers of BAM files, or by default."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pygpu.errors import InputError, UsageError
from pygpu.formats.streams.inputs import shown
from pygpu.reads.lanes import Lane, OpenLane
from pygpu.reads.read_groups import MOST_READ_GROUPS, ReadGroup, header_read_groups, parse_read_group, with_defaults
from pygpu.run_log import warn

logger = logging.getLogger(__name__)
# The SAM specification's, and two more that Picard takes. Case is ignored.
_PLATFORMS = "BGI|CAPILLARY|DNBSEQ|ELEMENT|HELICOS|ILLUMINA|IONTORRENT|LS454|ONT|OTHER|PACBIO|SINGULAR|SOLID|ULTIMA"


class LaneGroups(NamedTuple):
    """Indices among the run's read groups."""

    by_id: dict[str, int]  # for each ID that the lane's records may name; empty if they all get one group
    default: int | None  # for a read that names none


def _stated_group(line: str, replaced: Sequence[ReadGroup]) -> ReadGroup:
    """A line that replaces a file's read groups inherits the fields on which they all agree."""
    given = parse_read_group(line)
    shared = (field for group in replaced[:1] for field in group.items() if all(field in g.items() for g in replaced))
    return given | {name: value for name, value in shared if name not in given}


def _sample_of_files(lanes: Sequence[OpenLane], declared: Sequence[Sequence[ReadGroup]]) -> str | None:
    """Return the one sample that the headers name, if they name any that no -R line replaces."""
    files: dict[str, Path] = {}
    for (lane, *_), groups in zip(lanes, declared, strict=True):
        if lane.read_group is None or "SM" not in parse_read_group(lane.read_group):
            files |= {group["SM"]: Path(lane.reads) for group in groups if "SM" in group}
    if len(files) > 1:
        found = " and ".join([f"{sample} in {shown(path)}" for sample, path in files.items()][:2])
        raise InputError(
            f"expected the reads of one sample, found {found}. "
            "Map each on its own (`samtools split` parts a file), or give --sample if they are one sample"
        )
    return next(iter(files), None)


def _sample_name(lanes: Sequence[OpenLane], declared: Sequence[Sequence[ReadGroup]], fallback: str | None) -> str:
    stated = (parse_read_group(lane.read_group).get("SM") for lane, *_ in lanes if lane.read_group is not None)
    if (name := _sample_of_files(lanes, declared) or next(filter(None, stated), fallback)) is None:
        raise UsageError("--shard needs --sample: the name cannot come from the output's, which differs by shard")
    return name


def _check_unmerged(lane: Lane, groups: Sequence[ReadGroup]) -> None:
    samples = list(dict.fromkeys(group["SM"] for group in groups if "SM" in group))
    if len(samples) > 1:
        found = f"the samples {samples[0]} and {samples[1]}, which would be merged"
    elif len(groups) > 1 and lane.read_group is not None:
        found = f"{len(groups)} read groups, which -R or a sample sheet's library would replace by one"
    else:
        return
    raise InputError(f"{shown(Path(lane.reads))} holds {found}. Part it with `samtools split`, and give each part")


def _warn_of_fields(groups: Sequence[ReadGroup], sample: str | None) -> None:
    first, *others = dict.fromkeys(group["SM"] for group in groups)
    if others:
        warn("the read groups name several samples, such as %s and %s. Give each -R the same SM", first, others[0])
    elif sample not in (None, first):
        warn("the read groups' sample is %s, from -R, and not %s, from --sample. Give only one name", first, sample)
    for platform in dict.fromkeys(group["PL"] for group in groups):
        if platform.upper() not in _PLATFORMS.split("|"):
            warn("PL:%s is no platform of SAM's, so Picard rejects it. Give -R one such as PL:ILLUMINA", platform)


def _renamed(group: ReadGroup, sample: str | None) -> ReadGroup:
    """Give a file's read group the user's sample. Its library is still that of the sample it had."""
    if sample is None or "SM" not in group:
        return group
    library = {"LB": group["SM"]} if group["SM"].isascii() else {}
    return group | {"SM": sample} | ({} if "LB" in group else library)


def read_groups_of(
    lanes: Sequence[OpenLane], sample: str | None, fallback: str | None, merge: bool = True
) -> tuple[list[ReadGroup], list[LaneGroups]]:
    """Return the run's read groups, and each lane's.

    The sample is `sample`, or the files', or that of the first -R line with one, or else `fallback`. A shard has none.
    Without `merge`, a file is refused if it would lose the difference between its samples or its read groups.
    """
    declared = [header_read_groups(lane.alignments.header.text) if lane.alignments else [] for lane in lanes]
    if not merge:
        for (lane, *_), own in zip(lanes, declared, strict=True):
            _check_unmerged(lane, own)
    name = _sample_name(lanes, declared, fallback) if sample is None else sample
    declared = [[_renamed(group, sample) for group in groups] for groups in declared]
    made: dict[int, ReadGroup] = {}  # by the number of a lane that has just this one
    taken: set[str] = set()
    for number, ((lane, *_), own) in enumerate(zip(lanes, declared, strict=True), 1):
        if lane.read_group is not None or not own:
            default = {"ID": f"{name}.{number}" if len(lanes) > 1 else name}
            made[number] = default if lane.read_group is None else _stated_group(lane.read_group, own)
            if made[number]["ID"] in taken:
                raise UsageError(f"two lanes have the read group ID {made[number]['ID']}. Give each its own")
            taken.add(made[number]["ID"])

    groups: list[ReadGroup] = []
    by_lane, indices = [], dict[frozenset[tuple[str, str]], int]()
    for number, ((lane, *_), own) in enumerate(zip(lanes, declared, strict=True), 1):
        if number in made:
            by_lane.append(LaneGroups({}, len(groups)))
            groups.append(with_defaults(made[number], name))
            continue
        by_id = {}
        for group in own:
            # Files with the very same line are parts of one read group.
            by_id[group["ID"]] = indices.setdefault(frozenset(group.items()), len(groups))
            if by_id[group["ID"]] == len(groups):
                unique = group["ID"]
                while unique in taken:
                    unique += f".{number}"
                if unique != group["ID"]:
                    logger.info("%s: the read group %s becomes %s", shown(Path(lane.reads)), group["ID"], unique)
                taken.add(unique)
                groups.append(with_defaults(group | {"ID": unique}, name))
        by_lane.append(LaneGroups(by_id, by_id[own[0]["ID"]] if len(own) == 1 else None))
    if len(groups) > MOST_READ_GROUPS:
        raise InputError(f"expected at most {MOST_READ_GROUPS:,} read groups, found {len(groups):,}. -R joins a file's")
    _warn_of_fields(groups, sample)
    return groups, by_lane
