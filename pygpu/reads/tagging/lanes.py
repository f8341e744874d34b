"""Tag a lane's reads: choose where its UMIs are, and say what was found and what was left out."""

import logging
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from pygpu.errors import InputError, check_choice, counted
from pygpu.reads.batch import ReadBatch, peek, read_name
from pygpu.reads.tagging import titles
from pygpu.reads.tagging.comments import HAS_BAD_TAG, HAS_MAPPERS_TAG
from pygpu.reads.tagging.titles import UMI_IN_TAG, UMI_IN_TITLE, TitleRules, tag_batch
from pygpu.reads.tagging.umi_evidence import Verdict
from pygpu.reads.tagging.umi_survey import Survey, survey
from pygpu.run_log import warn
from pygpu.runtime.backends.base import Backend
from pygpu.runtime.kernels import Bytes

logger = logging.getLogger(__name__)
UmiSource = Literal["auto", "name", "comment", "rx", "none"]
TEMPLATES_TO_SURVEY = 32_768
_DOUBTFUL = Verdict.UNCLEAR_SET, Verdict.INDEX_BY_COPIES


class Tagging(NamedTuple):
    umi: UmiSource = "auto"
    copy_comments: bool = False


class _Source(NamedTuple):
    """A source of UMIs that the user can name."""

    place: int
    notes: int  # any of these bits shows that a read has such a UMI
    expected: str


_SOURCES = {
    "name": _Source(
        titles.ANY_NAME,
        UMI_IN_TITLE,
        "a name that ends in ':' or '_' and bases, or in another mark and bases that vary as UMIs do",
    ),
    "comment": _Source(
        titles.COMMENT_WORD, UMI_IN_TITLE | UMI_IN_TAG, "a comment such as RX:Z:ACGT, ACGT or 1:N:0:INDEX+UMI"
    ),
    "rx": _Source(titles.NOWHERE, UMI_IN_TAG, "an RX tag, or UB or UR"),
}


def check_tagging(tagging: Tagging) -> None:
    """Refuse a wrong value before any work is done."""
    check_choice("umi", tagging.umi, get_args(UmiSource))
    check_choice("copy_comments", tagging.copy_comments, (True, False))


def _noted(backend: Backend, notes: Bytes | None) -> int:
    """Return the bits that any read has."""
    return 0 if notes is None else int(np.bitwise_or.reduce(np.flatnonzero(backend.tally(notes, titles.NOTES))))


def _has_source(backend: Backend, first_reads: Sequence[ReadBatch], umi: UmiSource) -> bool:
    source, any_work = _SOURCES[umi], backend.zeros(1, np.int32)
    notes = (
        tag_batch(backend, batch, TitleRules(source.place, False, umi == "name"), any_work)[1] for batch in first_reads
    )
    return any(_noted(backend, each) & source.notes for each in notes)


def _without_index(backend: Backend, first_reads: Sequence[ReadBatch], place: int) -> int:
    """Leave out the first part of Illumina's comment, if that is a sample's index."""
    is_led = place == titles.WHOLE_INDEX and survey(backend, first_reads, titles.FIRST_INDEX).verdict.is_index
    return titles.LATER_INDEX if is_led else place


def _place_of_index(backend: Backend, first_reads: Sequence[ReadBatch], umi: UmiSource) -> int:
    """Return a place in this source where a sample's index is usual, if its bases vary as UMIs do. Else NOWHERE."""
    if umi == "name" and survey(backend, first_reads, titles.MARKED_NAME).has_umis:
        return titles.MARKED_NAME
    if umi == "comment" and survey(backend, first_reads, titles.WHOLE_INDEX).has_umis:
        return _without_index(backend, first_reads, titles.WHOLE_INDEX)
    return titles.NOWHERE


def _advice(backend: Backend, first_reads: Sequence[ReadBatch]) -> str:
    """Say how to use the UMIs of reads that have none in the source that the user named."""
    if _has_source(backend, first_reads, "rx"):
        return "The reads have UMIs in tags: use --umi rx"
    if _place_of_index(backend, first_reads, "name"):
        return "If the bases that end the names are the UMIs, use --umi name"
    if _place_of_index(backend, first_reads, "comment") or survey(backend, first_reads, titles.COMMENT_WORD).has_umis:
        return "If the bases in the comments are the UMIs, use --umi comment"
    return (
        "Write each UMI in its read's comment, as in RX:Z:ACGT, or move it from the bases to the name with fastp or "
        "UMI-tools. Only then, or if the sample has no UMIs, leave --umi out"
    )


class _Finding(NamedTuple):
    place: int  # where UMIs are taken from
    surveyed: int  # the place of the bases that are most like UMIs
    found: Survey


def _find_umis(backend: Backend, first_reads: Sequence[ReadBatch]) -> _Finding:
    """Take the bases that end the names unless they are indexes, and others only if they are clearly UMIs.

    If few of these reads have a UMI, a later read's is still taken after an Illumina name, as where lanes were joined.
    """
    names = survey(backend, first_reads, titles.LIKELY_NAME)
    if 2 * names.share >= 1 and names.has_umis:
        return _Finding(titles.LIKELY_NAME, titles.LIKELY_NAME, names)
    finding = _Finding(titles.NOWHERE if names.verdict.is_index else titles.ILLUMINA_NAME, titles.LIKELY_NAME, names)
    for place in titles.MARKED_NAME, titles.WHOLE_INDEX, titles.COMMENT_WORD:
        found = survey(backend, first_reads, place)
        if 2 * found.share >= 1 and titles.SHORTEST_UMI <= found.length <= titles.LONGEST_UMI:
            if found.verdict in (Verdict.RANDOM, Verdict.SET_OF_UMIS):
                return _Finding(_without_index(backend, first_reads, place), place, found)
            if found.verdict in _DOUBTFUL:
                finding = finding._replace(surveyed=place, found=found)
    return finding


def _tell(lane: str, finding: _Finding, is_doubtful: bool) -> None:
    """Say what the bases are like, and warn if nothing settles what they are."""
    (place, surveyed, found), source = finding, "comment" if finding.surveyed >= titles.COMMENT_WORD else "name"
    where = "in the first comments" if source == "comment" else "that end the first names"
    what = f"{lane}: the bases {where} have {counted(found.values, 'distinct value')}"
    doubt = "%s, which could be a fixed set of UMIs or the indexes of many samples. They are taken for %s"
    if is_doubtful and place != surveyed:
        warn(doubt, what, f"indexes: confirm that with --umi none, or else use --umi {source}")
    elif is_doubtful:
        warn(doubt, what, "UMIs: confirm that with --umi name, or else give --umi none")
    elif found.values:
        verdict = f", and vary as sample indexes do. If they are UMIs, use --umi {source}"
        logger.info("%s%s", what, verdict * (place == titles.NOWHERE))


def _umi_place(backend: Backend, first_reads: Sequence[ReadBatch], lane: str, umi: UmiSource) -> int:
    if umi == "none":
        return titles.NOWHERE
    if umi == "auto":
        finding = _find_umis(backend, first_reads)
        _tell(lane, finding, finding.found.verdict in _DOUBTFUL and not _has_source(backend, first_reads, "rx"))
        return finding.place
    if _has_source(backend, first_reads, umi):
        place = _SOURCES[umi].place
    elif not (place := _place_of_index(backend, first_reads, umi)):
        name = read_name(backend, first_reads[0].text, first_reads[0].reads, 0)
        raise InputError(
            f"{lane}: --umi {umi} expects {_SOURCES[umi].expected}, but none of the first reads has such a UMI, "
            f"starting with {name}. {_advice(backend, first_reads)}"
        )
    _tell(lane, _Finding(place, place, survey(backend, first_reads, place)), is_doubtful=False)
    return place


def _report(lane: str, note: int, read: str, umi: UmiSource, place: int) -> None:
    """Tell of the first read that has this note."""
    if note == HAS_BAD_TAG:
        warn("%s: malformed or repeated tags are left out of comments, first for %s. -C keeps them as text", lane, read)
    elif note == HAS_MAPPERS_TAG:
        logger.info("%s: comments have tags that a mapper writes, such as NM or RG. These are not copied", lane)
    elif umi != "none":
        in_title = "the comments" if place >= titles.COMMENT_WORD else "the read names"
        where = "the tags RX, UB or UR" if note == UMI_IN_TAG else in_title
        logger.info("%s: UMIs found in %s, first for %s", lane, where, read)


def tag_barcodes(backend: Backend, batches: Iterator[ReadBatch]) -> Iterator[ReadBatch]:
    """Tag reads as `tag_reads` does by default, but with no messages: for a caller that only looks up barcodes."""
    first_reads, batches = peek(batches, TEMPLATES_TO_SURVEY)
    place = _find_umis(backend, first_reads).place if first_reads else titles.NOWHERE
    del first_reads
    any_work = backend.zeros(1, np.int32)
    for batch in batches:
        yield tag_batch(backend, batch, TitleRules(place, False), any_work)[0]


def tag_reads(
    backend: Backend, batches: Iterator[ReadBatch], lane: str, tagging: Tagging, places: dict[int, int]
) -> Iterator[ReadBatch]:
    """Add to each read's tags those in its comment, and its UMI as RX. `lane` is a name for messages.

    A read's title runs in the batch's text from its name to the next newline. `places` keeps where each read group has
    its UMIs, so that its few reads without a mate are not judged by themselves.
    """
    first_reads, batches = peek(batches, TEMPLATES_TO_SURVEY)
    if not first_reads:
        return
    if (group := first_reads[0].read_group) not in places:
        places[group] = _umi_place(backend, first_reads, lane, tagging.umi)
    rules = TitleRules(places[group], tagging.copy_comments, tagging.umi == "name")
    del first_reads
    any_work, reported = backend.zeros(1, np.int32), 0
    for batch in batches:
        tagged, notes = tag_batch(backend, batch, rules, any_work)
        new = _noted(backend, notes) & ~reported
        for note in UMI_IN_TITLE, UMI_IN_TAG, HAS_MAPPERS_TAG, HAS_BAD_TAG:
            if notes is not None and new & note:
                row = int((backend.to_host(notes) & note).argmax())
                _report(lane, note, read_name(backend, batch.text, batch.reads, row), tagging.umi, rules.umi_place)
        reported |= new
        yield tagged
