"""One run of Nextflow reads all the sheets here, but for the one that shows that no job starts."""

import gzip
import json
import os
import shutil
import zipfile
from pathlib import Path

import pysam
import pytest
from support.folders import ROOT
from support.pipeline.runner import brief_nextflow, nextflow

pytestmark = pytest.mark.nextflow

CLEAN = "sample,lane,fastq_1,fastq_2\nx,L1,a.fq,b.fq\ny,L1,e f.fq,\nx,L2,c.fq,d.fq\n"
SAMPLES = [
    [{"id": "x", "single_end": False, "lanes": ["L1", "L2"]}, ["a.fq", "b.fq", "c.fq", "d.fq"]],
    [{"id": "y", "single_end": True, "lanes": ["L1"]}, ["e f.fq"]],
]
QUOTED = "".join('"' + line.replace(",", '" , "') + '"\n' for line in CLEAN.splitlines())
SAVED_FORMS = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace(",", ";").replace("\n", ";;\r\n") + ";;;;;\r\n",
    "tabs": CLEAN.replace(",", "\t"),
    "old_mac": CLEAN.replace("\n", "\r"),
    "quoted": "\ufeff" + QUOTED,
    "typed": "\n Sample , LANE,Fastq 1,fastq2\nx\u00a0, L1, a.fq, b.fq \n\n,,,\ny,L1,e f.fq\n  \nx,L2,./c.fq,d.fq",
    "sep": "\ufeffsep=;\r\n" + CLEAN.replace(",", ";"),
    "title": 'Run 5; "fresh", March\n,,,\nExported,by,Ann,\n' + CLEAN,
    "absolute": CLEAN.replace("a.fq", "{folder}/a.fq").replace("b.fq", "../my sheets/b.fq"),
    "sarek": "patient,sex,status,sample,lane,fastq_1,fastq_2,note\n"
    'p,XX,0,x,L1,a.fq,b.fq,"thawed, ""twice"""\nq,XY,0,y,L1,e f.fq,,\np,XX,0,x,L2,c.fq,d.fq,\n',
}
NETWORKS = "sample,network,labels\nx,a.fq,b.fq\ny,e f.fq,\n"
SAVED_NETWORKS = {
    "networks": NETWORKS,
    "networks with a title": "Our networks;;\r\n" + NETWORKS.replace(",", ";"),
}
REFUSED = {
    "empty": ("", ["it is empty"]),
    "header only": ("sample,fastq_1\n", ["it has a header but no samples"]),
    "no header": ("x,a.fq,b.fq\n", ["row 1: expected a header with the columns sample and fastq_1, found 'x,a.fq,b"]),
    "utf-16": (CLEAN.encode("utf-16"), ["it is not UTF-8 text"]),
    "workbook": (None, ['save it as "CSV UTF-8"']),
    "reads": (None, ["it is over 16 MB"]),
    "quote": ('sample,fastq_1,FASTQ_1\nx,"a.fq\n', ["the column fastq_1 appears 2 times", "row 2: a quoted value"]),
    "sorted": ("a,a.fq\nsample,fastq_1\nz,b.fq\n", ["row 1: it names a file, but is above the header in row 2"]),
    "pattern": ("sample,fastq_1\nx,*.fq\n", ["*.fq does not exist; name one file"]),
    "from the launch": ("sample,fastq_1\nx,my sheets/a.fq\n", ["a relative path starts at the sheet's folder"]),
    "link": ("sample,fastq_1\nx,link.fq\n", ["link.fq, which is ", "/$HOME.fq, has '$' in its path"]),
    "status": (
        "patient,status,sample,lane,fastq_1\np,0,x,1,a.fq\np,1,x,2,b.fq\n",
        ["rows 2 and 3: sample 'x' is both tumour and normal"],
    ),
    "networks with problems": (
        "sample,network,labels\na,a.fq\nA,absent.tsv,.\n\na b,,a.fq\n,a.fq,,x\n",
        [
            "row 3: sample 'A' is in row 2 too",
            "/absent.tsv does not exist",
            "is not a file",
            "row 5: sample 'a b' must start with a letter",
            "row 5: network is empty",
            "row 6: sample is empty",
            "row 6: there are more values than columns",
        ],
    ),
}

ILLUMINA, NUMBERED = "M1:7:FC:{lane}:1101:{number}:{lane}00", "read{number}"
MATE_NAMES = [
    ("x_S1_L001_R1_001.fastq.gz", "x_S1_L001_R2_001.fastq.gz"),
    ("SRR5_1.fq.gz", "SRR5_2.fq.gz"),
    ("x_2.1.fq", "x_2.2.fq"),
    ("x.read1.fq", "x.read2.fq"),
    ("xR1.fq", "xR2.fq"),
    ("x-fwd.fq", "x-rev.fq"),
    ("x_F.fq", "x_R.fq"),
    ("x_1P.fq", "x_2P.fq"),
    ("x_R1_val_1.fq", "x_R2_val_2.fq"),
    ("R1/x.fq", "R2/x.fq"),
]
# Each file's titles, lane and mate. The last two choose its sequences.
FASTQ = {name: (NUMBERED, lane, mate) for lane, pair in enumerate(MATE_NAMES) for mate, name in enumerate(pair, 1)} | {
    "ENCFF1.fq": (ILLUMINA, 1, 1),
    "ENCFF2.fq": (ILLUMINA, 1, 2),
    "copy.fq": (ILLUMINA, 1, 1),
    "one.fq": (ILLUMINA + " 1:N:0:ACGT", 2, 1),
    "two.fq": (ILLUMINA + " 2:N:0:ACGT", 2, 2),
    "liver_1.fq": (ILLUMINA, 3, 1),
    "liver_2.fq": (ILLUMINA, 4, 1),
    "WT_R1.fq": (NUMBERED + "/1", 5, 1),
    "WT_R2.fq": (NUMBERED + "/1", 6, 1),
    "lane_1.fq": (NUMBERED, 7, 1),
    "lane_2.fq": (NUMBERED, 8, 1),
    "upload7_R1.fq": ("SRR5.1{number}.1", 9, 1),
    "upload8_R2.fq": ("SRR5.1{number}.2", 9, 2),
    "x_S1_L001_I1_001.fastq.gz": (NUMBERED, 0, 3),
    "1-Mar.fq": (ILLUMINA, 10, 1),
}
PAIRED = "sample,fastq_1,fastq_2\n"
for number, (one, two) in enumerate(MATE_NAMES):
    REFUSED[f"parted {number}"] = f"{PAIRED}x,{one},\nx,{two},\n", ["rows 2 and 3: ", "would be mapped as single reads"]
    REFUSED[f"swapped {number}"] = f"{PAIRED}x,{two},{one}\n", ["row 2: the mates are swapped"]
CONVERTED = {"rounded": ["1.23E+11", "1,23E+11", "2.00E-05", "1e+05"], "made of an ID": ["2-Sep", "Mar-01", "3/1/2024"]}
for cause, names in CONVERTED.items():
    rows = "".join(f'"{name}",{file}.fq,\n' for name, file in zip(names, "abcd", strict=False))
    causes = [f"sample '{name}' looks like a {'number' if cause == 'rounded' else 'date'} that a" for name in names]
    REFUSED[cause] = PAIRED + rows, causes
REFUSED |= {
    "parted, by the reads": (PAIRED + "x,ENCFF1.fq,\nx,ENCFF2.fq,\n", ["are mates, by their reads' names"]),
    "parted samples": (PAIRED + "x_R1,one.fq,\nx_R2,two.fq,\n", ["one.fq and two.fq are mates"]),
    "swapped, by the reads": (PAIRED + "x,two.fq,one.fq\n", ["by its reads' titles, two.fq in fastq_1 holds read 2"]),
    "mismatched": (PAIRED + "x,one.fq,ENCFF2.fq\n", ["are not mates: they start with the reads 'M1:7:FC:2:"]),
    "crossed": (PAIRED + "x,SRR5_1.fq.gz,xR2.fq\ny,xR1.fq,SRR5_2.fq.gz\n", ["row 2: SRR5_1", "row 3: xR1.fq and"]),
    "copied": (PAIRED + "x,ENCFF1.fq,copy.fq\n", ["one is a copy of the other"]),
    "interleaved": (PAIRED + "x,u.bam,\nx,both.fq,\nx,a.fq,\n", ["rows 3 and 4: sample 'x' mixes single-end and int"]),
    "BAM as a mate": (PAIRED + "x,a.fq,u.bam\n", ["row 2: a BAM file holds both mates, and needs a row of its own"]),
    "two formats": ("sample,bam,cram\nx,u.bam,u.cram\n", ["but this row has u.bam and u.cram"]),
    "absent BAM": ("sample,bam\nx,absent.bam\n", ["row 2: bam /"]),
    "two samples": (
        PAIRED + "x,two.bam,\ny,two.cram,\nz,two.sam,\n",
        [f"two.{suffix} holds the samples normal and tumour" for suffix in ("bam", "cram", "sam")],
    ),
    "groups": ("sample,library,bam\nx,A,lanes.bam\n", ["lanes.bam has 2 read groups, which the column library would"]),
    "with dedup_reads": (
        PAIRED + "x,u.bam,\ny,both.fq,\nz,both.fa,\nw,single.fa,\n",
        ["--dedup_reads takes only FASTQ", "u.bam holds BAM", "both.fa holds interleaved", "single.fa holds FASTA"],
    ),
    "with save_trimmed": (PAIRED + "x,unnamed,\n", ["--save_trimmed takes only FASTQ", "unnamed holds CRAM"]),
    "with cram_reference": (PAIRED + "x,u.bam,\n", ["--cram_reference is given, but no row has a CRAM file"]),
    "barcodes": (PAIRED + "x,x_S1_L001_I1_001.fastq.gz,\n", ["is named as the index reads"]),
    "merged": (
        PAIRED + "123000000000,a.fq,\n123000000000,b.fq,\n2024-03-01,c.fq,\n2024-03-01,d.fq,\n",
        ["rows 2 and 3: sample '123000000000' looks like what a spreadsheet", "rows 4 and 5: sample '2024-03-01'"],
    ),
    "libraries": (
        "sample,fastq_1,library\nx,a.fq,A\nx,b.fq,\ny,c.fq,10\u00b5M\nz,d.fq,a\\tb\n",
        ["'x' has a library in one row but not", "library '10\u00b5M' must be", "library 'a\\tb' must be"],
    ),
    "genomes": ("sample,fastq_1,genome\nx,a.fq,GRCh38\ny,b.fq,mm10\n", ["the genomes are 'GRCh38' and 'mm10'"]),
}
# Sheets that come close to those, and how many samples each has.
SOUND = {
    "pairs": (PAIRED + "".join(f"x,{one},{two}\n" for one, two in MATE_NAMES), 1),
    "other pairs": (PAIRED + "x,ENCFF1.fq,ENCFF2.fq\nx,one.fq,two.fq\nx,upload7_R1.fq,upload8_R2.fq\n", 1),
    "lanes": (PAIRED + "x,liver_1.fq\nx,liver_2.fq\ny,WT_R1.fq\ny,WT_R2.fq\nz,lane_1.fq\nz,lane_2.fq\n", 3),
    "replicates": (PAIRED + "liver_1,liver_1.fq\nliver_2,liver_2.fq\nWT_R1,WT_R1.fq\nWT_R2,WT_R2.fq\n", 4),
    "mates apart": (PAIRED + "barcode,one.fq\ninsert,two.fq\n", 2),
    "names": (PAIRED + "1E5,a.fq\nOct-4,b.fq\n2024-03-01,c.fq\n123000000000,d.fq\n1-Mar,1-Mar.fq\n", 5),
    "lanes of a day": ("sample,lane,fastq_1\n2024-03-01,1,a.fq\n2024-03-01,2,b.fq\n", 1),
}
# The read groups of each file of alignments, as their samples.
ALIGNMENTS = {"u.bam": ["x"], "u.cram": [], "lanes.bam": ["x", "x"]}
ALIGNMENTS |= {f"two.{suffix}": ["normal", "tumour"] for suffix in ("bam", "cram", "sam")}
# Sheets of one sample, its meta besides its name, and its files.
OTHER_READS = {
    "sarek's BAM": ("sample,lane,bam,bai\nx,L1,lanes.bam,lanes.bai\n", {}, ["lanes.bam"]),
    "BAM beside FASTQ": ("sample,fastq_1,bam\nx,a.fq,u.bam\n", {"single_end": True}, ["a.fq"]),
    "BAM and pairs": (
        PAIRED + "x,u.bam,\nx,a.fq,b.fq\nx,unnamed,\n",
        {"has_cram": True},
        ["u.bam", "a.fq", "b.fq", "unnamed"],
    ),
    "a BAM's library": ("sample,lane,library,bam\nx,L1,A,u.bam\n", {"lanes": ["L1"], "libraries": ["A"]}, ["u.bam"]),
    "interleaved lanes": (PAIRED + "x,both.fq,\nx,both.fa,\n", {"interleaved": True}, ["both.fq", "both.fa"]),
}
SCRIPT = f"""
include {{ readNetworks }} from '{ROOT}/subworkflows/utils/networks'
include {{ readSamplesheet }} from '{ROOT}/subworkflows/utils/samplesheet'
workflow {{
    files('my sheets/*.csv').each {{ sheet ->
        def answer = file(sheet.baseName + '.json')
        def given = sheet.name.startsWith('with ') ? [(sheet.baseName - 'with '): true] : [:]
        try {{
            def samples = sheet.name.startsWith('networks') ? readNetworks(sheet, null) : readSamplesheet(sheet, given)
            def named = samples.collect {{ row -> [row[0], row.drop(1).flatten()*.name] }}
            answer.text = groovy.json.JsonOutput.toJson(named)
        }}
        catch (Exception wrapped) {{
            def refusal = org.codehaus.groovy.runtime.StackTraceUtils.extractRootCause(wrapped)
            answer.text = groovy.json.JsonOutput.toJson(refusal.message)
        }}
    }}
}}
"""


def touch(folder: Path, *names: str) -> None:
    for name in names:
        (folder / name).touch()


def write_fastq(path: Path, title: str, lane: int, mate: int) -> None:
    records = (
        f"@{title.format(lane=lane, number=number)}\n{'A' * lane}{'C' * mate:G<{20 - lane}}\n+\n{'I' * 20}\n"
        for number in range(4)
    )
    text = "".join(records).encode()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


def test_a_sheet_as_users_save_it_gives_the_same_samples_or_its_cause(tmp_path):
    sheets = tmp_path / "my sheets"
    sheets.mkdir()
    touch(sheets, "a.fq", "b.fq", "c.fq", "d.fq", "e f.fq", "$HOME.fq")
    (sheets / "link.fq").symlink_to("$HOME.fq")
    for name, reads in FASTQ.items():
        write_fastq(sheets / name, *reads)
    (sheets / "both.fq").write_text("".join(f"@r{pair}/{mate}\nA\n+\nI\n" for pair in "ab" for mate in "12"))
    (sheets / "both.fa").write_text("".join(f">{name}\nAC\nGT\n" for name in "aabcc"))
    (sheets / "single.fa").write_text(">a\nACGT\n")
    for name, samples in ALIGNMENTS.items():
        groups = [{"ID": str(number), "SM": sample} for number, sample in enumerate(samples)]
        mode = {"bam": "wb", "cram": "wc", "sam": "wh"}[name.partition(".")[2]]
        pysam.AlignmentFile(sheets / name, mode, header={"HD": {"VN": "1.6"}, "RG": groups, "CO": ["a" * 999]}).close()
    shutil.copy(sheets / "u.cram", sheets / "unnamed")
    cases = {name: case[0] for name, case in (REFUSED | SOUND | OTHER_READS).items()}
    for name, content in (SAVED_FORMS | SAVED_NETWORKS | cases).items():
        data = content.format(folder=sheets).encode() if isinstance(content, str) else content
        (sheets / f"{name}.csv").write_bytes(data or b"")
    os.truncate(sheets / "reads.csv", 17 << 20)
    with zipfile.ZipFile(sheets / "workbook.csv", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/worksheets/sheet1.xml", CLEAN)
    (tmp_path / "main.nf").write_text(SCRIPT)
    run = nextflow(tmp_path, script=tmp_path / "main.nf")
    run.assert_passed()

    found = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("*.json")}
    for name, (_, messages) in REFUSED.items():
        refusal = found.pop(name)
        assert [message for message in messages if message not in refusal] == [], (name, refusal)
    for name, (_, count) in SOUND.items():
        samples = found.pop(name)
        assert isinstance(samples, list) and len(samples) == count, (name, samples)
    for name, (_, meta, files) in OTHER_READS.items():
        assert found.pop(name) == [[{"id": "x", "single_end": False} | meta, files]], name
    assert run.output.count("but are mapped as single reads of the samples") == 1
    assert "of the samples barcode and insert" in run.output
    networks = [[{"id": "x"}, ["a.fq", "b.fq"]], [{"id": "y"}, ["e f.fq"]]]
    assert found == (dict.fromkeys(SAVED_FORMS, SAMPLES) | dict.fromkeys(SAVED_NETWORKS, networks))
    assert "not used: patient, sex, status, note" in run.output
    assert "The header of the sample sheet is in row 4, and the rows above it are not used" in run.output


def test_every_bad_row_is_named_before_any_job(tmp_path):
    touch(tmp_path, *(f"{number}.fq" for number in range(1, 21)), "$HOME.fq")
    (tmp_path / "link.fq").symlink_to("1.fq")
    rows = [
        ("patient,sample,lane,fastq_1,fastq_2,R2", None),
        ("p,good,L1,1.fq,2.fq", None),
        ("", None),
        ("p,good,L1,3.fq,4.fq", "rows 2 and 4: sample 'good' has lane 'L1' twice"),
        ("p,good,L2,5.fq,", "rows 2 and 5: sample 'good' mixes single-end and paired rows"),
        ("p,good,,6.fq,7.fq", "rows 2 and 6: sample 'good' has a lane in one row but not in the other"),
        ("q,good,L3,8.fq,9.fq", "rows 2 and 7: sample 'good' belongs to two patients"),
        ("p,Good,L4,10.fq,11.fq", "rows 2 and 8: sample 'good' is also spelled 'Good'"),
        ("p,a,,absent.fq,", f"row 9: fastq_1 {tmp_path}/absent.fq does not exist"),
        ("p,b,,link.fq,", "row 2 (fastq_1) and row 10 (fastq_1): the same file"),
        ("p,c,,12.fq,12.fq", "row 11 (fastq_1) and row 11 (fastq_2): the same file"),
        ("p,,,13.fq,", "row 12: sample is empty"),
        ("p,d,,,14.fq", "row 13: fastq_1 is empty"),
        ("p,$(date),,15.fq,", "row 14: sample '$(date)' must start with a letter or digit"),
        ("p,e,lane 1,16.fq,", "row 15: lane 'lane 1' must start with a letter or digit"),
        ("p,f,,17.fq,,18.fq", "row 16: column R2 holds '18.fq', but only fastq_1 and fastq_2 are read"),
        ("p,g,,19.fq,,,more", "row 17: there are more values than columns"),
        ("p,h,,$HOME.fq,", f"row 18: fastq_1 {tmp_path}/$HOME.fq has '$' in its path"),
        (f"p,i,,{tmp_path},", f"row 19: fastq_1 {tmp_path} is not a file"),
        ("p,good.,,20.fq,", "row 20: sample 'good.' must"),
    ]
    messages = [message for _, message in rows if message]
    (tmp_path / "sheet.csv").write_text("\n".join(row for row, _ in rows))
    run = brief_nextflow(tmp_path, "--input", "sheet.csv", "--fasta", "1.fq", "--outdir", "results")
    run.assert_refused(*messages)
    assert run.output.count("\n  - row") == len(messages), run.output
