"""Bisulfite alignments of every awkward kind, and a naive caller that works base by base."""

import gzip
import json
import random
from collections import Counter, defaultdict

import pysam

from support.commands import records
from support.sequences import fasta_text, random_bases, reverse_complement

CONTEXTS = "CpG", "CHG", "CHH"


def rows(path):
    with gzip.open(path, "rt") as file:
        return [line.split("\t") for line in file.read().splitlines()]


def counts(path):
    """Read a coverage file."""
    return {(contig, int(start)): (int(kept), int(lost)) for contig, start, _, _, kept, lost in rows(path)}


def findings(prefix):
    metrics = json.loads(prefix.with_name(f"{prefix.name}.methylation.json").read_text())
    return [f"{finding['level']}: {finding['message']}" for finding in metrics["findings"]]


def sam_line(name, flag, contig, start, cigar, bases, tags="XG:Z:CT", mapq=60, mate=None, qualities="*"):
    mate_place = "*\t0" if mate is None else f"=\t{mate + 1}"
    return f"{name}\t{flag}\t{contig}\t{start + 1}\t{mapq}\t{cigar}\t{mate_place}\t0\t{bases}\t{qualities}\t{tags}"


def write_sample(folder, contigs, lines, header="", sort=True):
    """Return the paths of a reference and a BAM file. The header lists the contigs backwards."""
    (folder / "ref.fa").write_text(fasta_text(contigs))
    text = header + "".join(f"@SQ\tSN:{name}\tLN:{len(contigs[name])}\n" for name in reversed(contigs))
    with pysam.AlignmentFile(str(folder / "in.bam"), "wb", header=pysam.AlignmentHeader.from_text(text)) as file:
        reads = [pysam.AlignedSegment.fromstring(line, file.header) for line in lines]
        for read in sorted(reads, key=lambda read: (read.reference_id % 2**32, read.reference_start) if sort else 0):
            file.write(read)
    return folder / "ref.fa", folder / "in.bam"


def _aligned(rng, genome, start, bottom):
    """Return a CIGAR and its bases. It may run past the contig's end."""
    cigar = [(rng.randint(1, 40), rng.choice("MMM=X"))]
    while rng.random() < 0.45:
        cigar += [(rng.randint(1, 3), kind) for kind in rng.choice(["I", "D", "ID", "DI", "N", "P", ""])]
        cigar.append((rng.choice([1, 1, 2, 20]), "M"))
    before, after = ([(rng.randint(1, 4), kind) for kind in rng.choice(["", "", "S", "H", "HS", "I"])] for _ in "ab")
    cigar, bases = before + cigar + after[::-1], ""
    for length, kind in cigar:
        bases += "CG"[bottom] * length if kind in "IS" else genome[start:][:length].ljust(length, "C") * (kind in "M=X")
        start += length * (kind in "M=XDN")
    cytosine, thymine = ("GA" if bottom else "CT")[:2]
    changed = (
        rng.choice("ACGTATN=") if rng.random() < 0.1 else thymine if base == cytosine and rng.random() < 0.6 else base
        for base in bases
    )
    return "".join(f"{length}{kind}" for length, kind in cigar), "".join(changed)


def awkward_sample(folder, seed, fragments=500):
    rng = random.Random(seed)
    contigs = {
        "ends": f"CG{random_bases(150, seed)}CNGGNCRGCG",
        "empty": "GGCGTACGGC",
        "sparse": random_bases(3000, seed + 1),
        "lambda": f"GAG{random_bases(100, seed + 2)}CAC",
    }
    lines = ["lost\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\t*", sam_line("bare", 0, "ends", 5, "9M", "*")]
    for number in range(fragments):
        contig, bottom, reverse = rng.choice(["ends", "ends", "sparse", "lambda"]), rng.randrange(2), rng.randrange(2)
        last = len(contigs[contig]) - 1
        place = rng.choice([0, 700, 730, 2900]) if contig == "sparse" else rng.randint(-20, last)
        starts = [min(max(place + rng.choice([0, 0, rng.randint(-30, 30)]), 0), last) for _ in "12"]
        mapqs, shared = rng.choices([0, 9, 10, 60, 60, 60], k=2), rng.choice([0] * 9 + [0x100, 0x200, 0x400, 0x800])
        strands = [reverse, reverse if rng.random() < 0.05 else 1 - reverse]
        tags = rng.choice([("XG:Z:CT", "XG:Z:GA"), ("XG:i:1\tYD:Z:f", "YD:Z:r"), ("YD:A:f", "YD:A:r")])
        paired, proper = rng.random() < 0.85, rng.choice([0, 2])
        for mate in rng.sample(range(2), rng.choice([1] + [2] * 9)) if paired else [0]:
            bottom ^= rng.random() < 0.03
            cigar, bases = _aligned(rng, contigs[contig], starts[mate], bottom)
            flag = shared | (16 * strands[mate]) | ((1 | proper | (32 * strands[1 - mate]) | (64 << mate)) * paired)
            qualities = "*" if rng.random() < 0.05 else "".join(rng.choices("%&5III", k=len(bases)))
            other, tag = starts[1 - mate] if paired else None, tags[bottom]
            if paired and not shared & 0x100 and number % 3 == 0:  # out of date
                other = (None, 0, other + 20, last)[(number + mate) % 4]
            lines.append(
                sam_line(f"r{number}", flag, contig, starts[mate], cigar, bases, tag, mapqs[mate], other, qualities)
            )
            if not shared & 0x900 and number % 7 == 0:
                near = max(starts[mate] - number % 30, 0)
                part = _aligned(random.Random(number), contigs[contig], near, bottom)
                lines.append(sam_line(f"r{number}", flag | 0x800, contig, near, *part, tag, mapqs[mate], other))
    return contigs, *write_sample(folder, contigs, lines)


def context_of(following):
    """Take the two bases after a cytosine on its strand."""
    if following[0] == "G":
        return "CpG"
    return "unknown" if set(following) - set("ACGT") else "CHG" if following[1] == "G" else "CHH"


def _columns(read):
    """Return (cycles before, cycles after, index in the read, position) for each column of the alignment."""
    kinds = "".join("MIDNSHP=X"[kind] * length for kind, length in read.cigartuples).replace("P", "")
    total, cycle, index, position, columns = read.infer_read_length(), 0, 0, read.reference_start, []
    for kind in kinds:
        cycles = cycle, total - cycle - (kind not in "DN")
        columns.append((kind, *cycles[:: -1 if read.is_reverse else 1], index, position))
        cycle, index, position = cycle + (kind not in "DN"), index + (kind in "M=XIS"), position + (kind in "M=XDN")
    return columns


def naive_calls(contigs, bam, **options):
    """Return each site's own calls by context and its opposite strand's bases; calls by cycle; and the losses."""
    option = {"min_mapq": 10, "min_base_quality": 5, "exclude_flags": 3840, "mate_overlaps": "once"} | options
    reads = [
        read
        for read in records(bam)
        if not read.flag & (4 | option["exclude_flags"]) and read.mapq >= option["min_mapq"] and read.query_sequence
    ]
    sites, cycles, losses, called = defaultdict(Counter), Counter(), Counter(), set()
    for read in sorted(reads, key=lambda read: read.is_read2):
        genome, r2 = contigs[read.reference_name], "_r2" * read.is_read2
        bottom = read.get_tag("YD" if read.has_tag("YD") else "XG") in ("GA", "r")
        once = read.is_paired and option["mate_overlaps"] == "once"
        columns = [column for column in _columns(read) if column[0] in "M=XI"]
        outside = read.reference_start - 2, read.reference_start - 1, read.reference_end, read.reference_end + 1
        places = [*outside[:2], *(-1 if kind == "I" else at for kind, *_, at in columns), *outside[2:]]
        along = "".join(genome[at] if 0 <= at < len(genome) else "N" for at in places)
        for column, (_, before, after, index, position) in enumerate(columns, 2):
            base, shown = along[column], read.query_sequence[index].replace("=", along[column])
            if base + shown not in ("CC", "CT", "GG", "GA"):
                continue
            own, site = (base == "G") == bottom, sites[read.reference_name, position]
            call = read.query_name, bottom, position
            if before < option.get(f"ignore{r2}", 0) or after < option.get(f"ignore_3prime{r2}", 0):
                losses["ignored_ends"] += own
            elif once and r2 and (*call, "") in called:
                losses["mate_overlap"] += own
            elif read.query_qualities and read.query_qualities[index] < option["min_base_quality"]:
                losses["low_base_quality"] += own
            elif not own:
                site["opposite", shown == base] += 1
                called.add((*call, r2))
            else:
                following = reverse_complement(along[column - 2 : column]) if bottom else along[column + 1 : column + 3]
                site[context_of(following), shown == base] += 1
                if context_of(following) != "unknown":
                    called.add((*call, r2))
                if read.reference_name not in ("lambda", option.get("control_contig")):
                    cycles[read.is_read2, context_of(following), shown == base, before] += 1
    return sites, cycles, losses


def naive_rows(contigs, sites, context="CpG", merge_cpg=False, min_depth=1, min_opposite_depth=0, **options):
    """Return the reported sites as (contig, start, end, strand, methylated, converted), and the cytosine report."""
    wanted, reported, report = CONTEXTS if context == "all" else [context], [], []

    def is_variant(site):
        depth = site["opposite", True] + site["opposite", False]
        return 0 < min_opposite_depth <= depth and site["opposite", False] / depth > options["max_variant_fraction"]

    def calls(*parts):
        if any(map(is_variant, parts)):
            return 0, 0
        return tuple(sum(part[name, kept] for part in parts for name in wanted) for kept in (True, False))

    for contig, genome in reversed(contigs.items()):
        padded = f"NN{genome}NN"
        for at, base in enumerate(genome):
            if base in "CG":
                three = padded[at + 2 : at + 5] if base == "C" else reverse_complement(padded[at : at + 3])
                if (name := context_of(three[1:])) in wanted:
                    row = contig, at + 1, "+-"[base == "G"], *calls(sites[contig, at]), name.replace("p", ""), three
                    report.append(list(map(str, row)))
                width = 1 if not merge_cpg or name != "CpG" else 2 if base == "C" else 0
                if sum(site := calls(*(sites[contig, at + step] for step in range(width)))) >= min_depth:
                    reported.append((contig, at, at + width, "FR"[base == "G"], *site))
    return reported, report
