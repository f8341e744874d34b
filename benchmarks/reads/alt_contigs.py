"""Map reads of one MHC haplotype to PGF, alone and with other haplotypes as ALT contigs. Count the confident reads.

PGF is the haplotype of GRCh38's chromosome 6. The reads' own haplotype is first among the ALT contigs, and then not.
"""

import gzip
from argparse import Namespace
from pathlib import Path

import pysam

from benchmarks.support.timing import bwa_mem, parser_for, pygpu_map, simulated

PRIMARY, CONFIDENT_MAPQ = "PGF", 20
CHROMOSOME = "chr6"


def write_reference(args: Namespace, haplotypes: list[str]) -> Namespace:
    """Join haplotypes into one FASTA, the first as the chromosome, with bwa's .alt file. Return arguments for it."""
    path = args.work / f"{'-'.join(haplotypes)}.fa"
    names = [CHROMOSOME, *(f"{CHROMOSOME}_{haplotype}_alt" for haplotype in haplotypes[1:])]
    with path.open("w") as fasta:
        for name, haplotype in zip(names, haplotypes, strict=True):
            with gzip.open(args.haplotypes / f"{haplotype}.fa.gz", "rt") as source:
                fasta.writelines([f">{name}\n", *(line for line in source if not line.startswith(">"))])
    path.with_suffix(".alt").write_text("".join(f"{name}\n" for name in names[1:]))  # beside bwa's index
    return Namespace(**vars(args), reference=path)


def confident_places(path: Path) -> dict[tuple[str | None, bool], tuple[str | None, int]]:
    with pysam.AlignmentFile(str(path)) as file:
        return {
            (record.query_name, record.is_read1): (record.reference_name, record.reference_start)
            for record in file
            if not record.is_supplementary and record.mapping_quality >= CONFIDENT_MAPQ
        }


def main() -> None:
    parser = parser_for(__doc__, pairs=100_000, reference=False)
    parser.add_argument("haplotypes", type=Path, help="a folder with PGF.fa.gz and the other haplotypes, named alike")
    parser.add_argument("--donor", default="COX", help="the haplotype that the reads come from")
    parser.add_argument("--length", type=int, default=150)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--bwa", action="store_true")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)

    reads = simulated(write_reference(args, [args.donor]), args.pairs, args.length, args.seed)
    names = {path.name.removesuffix(".fa.gz") for path in args.haplotypes.glob("*.fa.gz")}
    others = sorted(names - {PRIMARY, args.donor})
    references = [write_reference(args, [PRIMARY, *alts]) for alts in ([], [args.donor, *others], others)]
    for mapper in ["pygpu", "bwa mem"][: 1 + args.bwa]:
        places = []
        for each in references:
            if mapper == "pygpu":
                pygpu_map(each, reads, output := args.work / "alt.bam", "--device", args.device)
            else:
                bwa_mem(each, reads, output := args.work / "alt.sam")
            places.append(confident_places(output))
        alone = places[0]
        print(f"{mapper}, {PRIMARY} alone: {len(alone):,} of {2 * args.pairs:,} reads are confident")
        for each, found in zip(references[1:], places[1:], strict=True):
            kept = sum(found.get(read) == place for read, place in alone.items())
            on_alts = sum(contig != CHROMOSOME for contig, _ in found.values())
            print(
                f"{mapper}, {each.reference.stem}: {100 * kept / len(alone):.2f} % of those keep their place and stay "
                f"confident. {100 * len(found) / len(alone):.2f} % as many are confident, {on_alts:,} of them on ALTs"
            )


if __name__ == "__main__":
    main()
