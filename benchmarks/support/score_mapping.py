#!/usr/bin/env python3
"""Score a SAM or BAM of reads from simulate_reads.py, and print one line of JSON.

A read is correct when its primary record is on the true contig and its unclipped start
is within 50 bases of the truth. Pass --reads so that missing reads count as wrong.
"""

import argparse
import json

import pysam

TOLERANCE = 50
CLIPS = (pysam.CSOFT_CLIP, pysam.CHARD_CLIP)


def is_correct(record: pysam.AlignedSegment) -> bool:
    assert record.query_name and record.cigartuples
    _, contig, start1, start2 = map(int, record.query_name.split("/")[0].split(":"))
    operation, length = record.cigartuples[0]
    start = record.reference_start - (length if operation in CLIPS else 0)
    return record.reference_id == contig and abs(start - (start2 if record.is_read2 else start1)) <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alignments")
    parser.add_argument("--reads", type=int, help="reads simulated: twice the pairs")
    args = parser.parse_args()

    seen = correct = confident = confident_wrong = 0
    with pysam.AlignmentFile(args.alignments) as alignments:
        for record in alignments:
            if record.is_secondary or record.is_supplementary:
                continue
            seen += 1
            if record.is_unmapped:
                continue
            right = is_correct(record)
            correct += right
            confident += record.mapping_quality >= 20
            confident_wrong += record.mapping_quality >= 20 and not right
    reads = args.reads or seen
    print(
        json.dumps(
            {
                "primary_records": seen,
                "correct_pct": round(100 * correct / reads, 3),
                "mapq20_pct": round(100 * confident / reads, 3),
                "wrong_per_million_at_mapq20": round(1e6 * confident_wrong / max(confident, 1), 1),
            }
        )
    )


if __name__ == "__main__":
    main()
