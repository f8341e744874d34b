import json
from pathlib import Path

import pytest

from .runner import ROOT, Run, nextflow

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
    "sarek": "patient,sex,status,sample,lane,fastq_1,fastq_2,note\n"
    'p,XX,0,x,L1,a.fq,b.fq,"thawed, ""twice"""\nq,XY,0,y,L1,e f.fq,,\np,XX,0,x,L2,c.fq,d.fq,\n',
}


def touch(folder: Path, *names: str) -> None:
    for name in names:
        (folder / name).touch()


def run_sheet(folder: Path, content: bytes) -> Run:
    touch(folder, "ref.fa")
    (folder / "sheet.csv").write_bytes(content)
    return nextflow(folder, "--input", "sheet.csv", "--fasta", "ref.fa", "--outdir", "results")


def test_sheets_as_users_save_them_give_the_same_samples(tmp_path):
    sheets = tmp_path / "my sheets"
    sheets.mkdir()
    touch(sheets, "a.fq", "b.fq", "c.fq", "d.fq", "e f.fq")
    for name, text in SAVED_FORMS.items():
        (sheets / f"{name}.csv").write_bytes(text.encode())
    (tmp_path / "main.nf").write_text(
        f"include {{ readSamplesheet }} from '{ROOT}/subworkflows/samplesheet'\n"
        "workflow {\n"
        "    files('my sheets/*.csv').each { sheet ->\n"
        "        def samples = readSamplesheet(sheet).collect { meta, reads -> [meta, reads*.name] }\n"
        "        file(sheet.baseName + '.json').text = groovy.json.JsonOutput.toJson(samples)\n"
        "    }\n"
        "}\n"
    )
    run = nextflow(tmp_path, script=tmp_path / "main.nf")
    run.assert_passed()
    found = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("*.json")}
    assert found == dict.fromkeys(SAVED_FORMS, SAMPLES)
    assert "not used: patient, sex, status, note" in run.output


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
    run = run_sheet(tmp_path, "\n".join(row for row, _ in rows).encode())
    run.assert_refused(*messages)
    assert run.output.count("\n  - row") == len(messages), run.output


UNREADABLE = [
    (b"", ["it is empty"]),
    (b"sample,fastq_1\n", ["it has a header but no samples"]),
    (b"x,a.fq,b.fq\n", ["row 1: expected a header with the columns sample and fastq_1", "found 'x,a.fq,b.fq'"]),
    (CLEAN.encode("utf-16"), ["it is not UTF-8 text"]),
    (b'sample,fastq_1,FASTQ_1\nx,"a.fq\n', ["the column fastq_1 appears 2 times", "row 2: a quoted value does"]),
]


def test_an_unreadable_sheet_gets_its_cause(tmp_path):
    for number, (content, _) in enumerate(UNREADABLE):
        (tmp_path / f"{number}.csv").write_bytes(content)
    (tmp_path / "main.nf").write_text(
        f"include {{ readSamplesheet }} from '{ROOT}/subworkflows/samplesheet'\n"
        "workflow {\n"
        "    files('*.csv').each { sheet ->\n"
        "        try { readSamplesheet(sheet) }\n"
        "        catch (Exception wrapped) {\n"
        "            def refusal = org.codehaus.groovy.runtime.StackTraceUtils.extractRootCause(wrapped)\n"
        "            file(sheet.baseName + '.txt').text = refusal.message\n"
        "        }\n"
        "    }\n"
        "}\n"
    )
    nextflow(tmp_path, script=tmp_path / "main.nf").assert_passed()
    for number, (_, messages) in enumerate(UNREADABLE):
        refusal = (tmp_path / f"{number}.txt").read_text()
        assert all(message in refusal for message in messages), refusal
