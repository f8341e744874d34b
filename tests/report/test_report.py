"""Reports on the commands' own metrics, read in real Chromium."""

import json
import random
import shutil
import sys

import pytest
from support.browser import HOSTILE, visit
from support.commands import pygpu, run
from support.folders import STORED
from support.samples.methylation import sam_line, write_sample

from pygpu.errors import UsageError
from pygpu.report import numbers, write_report

# Where a plot's points lie on the screen, read off its axes as a person would.
READ_POINTS = """(path, shares) => {
    const plot = path.closest(".plot"), middle = box => [box.left + box.width / 2, box.top + box.height / 2];
    const reader = (axis, side) => {
        const ticks = [...plot.querySelectorAll(axis)].map(tick =>
            [middle(tick.getBoundingClientRect())[side], +tick.textContent.replace(",", "").replace("\u2212", "-")]);
        const [[a, low], [b, high]] = [ticks[0], ticks.at(-1)];
        return at => low + (at - a) / (b - a) * (high - low);
    };
    return shares.map(share => {
        const point = path.getPointAtLength(share * path.getTotalLength()).matrixTransform(path.getScreenCTM());
        return [reader(".x", 0)(point.x), reader(".y", 1)(point.y)];
    });
}"""


def analyse(reference, reads, prefix, *depth_options):
    pygpu("map", reference, *reads, "-o", f"{prefix}.bam", "--qc", "--device", "cpu")
    pygpu("depth", reference, f"{prefix}.bam", "-o", prefix, "--device", "cpu", *depth_options)
    return [prefix.with_name(f"{prefix.name}.{kind}.json") for kind in ("mapping.qc", "mapping", "depth")]


@pytest.fixture(scope="module")
def paired(example, tmp_path_factory):
    return analyse(example / "reference.fa", sorted(example.glob("paired*")), tmp_path_factory.mktemp("p") / "paired")


@pytest.fixture(scope="module")
def single(example, tmp_path_factory):
    return analyse(example / "reference.fa", sorted(example.glob("single*")), tmp_path_factory.mktemp("s") / "single")


def report(folder, files):
    pygpu("report", *files, "-o", folder / "report.html")
    return folder / "report.html"


def copy_as(sample, source, target, **summary):
    content = json.loads(source.read_text())
    content["pygpu"]["sample"] = sample
    content["summary"] |= summary
    target.write_text(json.dumps(content))
    return target


def headlines(page):
    tiles = page.locator(".headlines").first.locator(".tiles > div").all_inner_texts()
    return dict(tile.splitlines()[:2] for tile in tiles)


def panel(page, title):
    return page.locator("figure", has=page.get_by_role("heading", name=title, exact=True)).first


def test_the_headlines_are_the_metrics(browser, paired, tmp_path):
    qc, mapping, depth = (json.loads(path.read_text()) for path in paired)
    with visit(browser, report(tmp_path, paired)) as page:
        assert page.title() == "paired · pygpu"
        found = {label: float(text.strip(" %bp\u00d7").replace(",", "")) for label, text in headlines(page).items()}
        assert page.locator(".plot").count() == 18
        assert page.locator(".empty, .overview").count() == 0
    expected = {
        "Raw reads": 8000,
        "Q30 bases": 100 * qc["summary"]["after_filtering"]["q30_rate"],
        "Duplicate sequences": 100 * qc["duplication"]["rate"],
        "Mapped": 100 * mapping["summary"]["mapped"] / mapping["summary"]["reads"],
        "Duplicates": 100 * mapping["summary"]["duplicates"] / mapping["summary"]["mapped"],
        "Insert size": mapping["insert_size"]["median"],
        "Mean depth": depth["summary"]["mean_depth"],
        "Covered ≥ 10\u00d7": 100 * depth["covered"][10],
    }
    assert {label: found[label] for label in expected} == pytest.approx(expected, abs=0.051)


@pytest.mark.parametrize("width", [1280, 360])
def test_curves_lie_where_their_axes_say(browser, paired, tmp_path, width):
    qc, _, depth = (json.loads(path.read_text()) for path in paired)
    quality = qc["read2_after_filtering"]["quality_curves"]["mean"]
    with visit(browser, report(tmp_path, paired), width) as page:
        first, last = panel(page, "Quality by cycle, read 2").locator("path.line").evaluate(READ_POINTS, [0, 1])
        coverage = panel(page, "Coverage").locator("path.line").evaluate(READ_POINTS, [0.2, 0.5, 0.8])
        assert panel(page, "Normalised depth").locator(".band").all_inner_texts() == ["chr1", "chr2", "chrM"]
    assert [*first, *last] == pytest.approx([1, quality[0], len(quality), quality[-1]], abs=0.2)
    for at_least, percent in coverage:
        assert 100 * depth["covered"][int(at_least) + 1] - 0.5 < percent < 100 * depth["covered"][int(at_least)] + 0.5


@pytest.mark.parametrize("width", [1280, 360])
def test_the_methylation_page_shows_the_calls(browser, tmp_path, width):
    """Of four reads, one keeps the first CpG, one the CHH, and three the last CpG."""
    bases = "CGTTATG", "TGTTACG", "TGTTACG", "TGCTACG"
    inputs = write_sample(
        tmp_path, {"a&lt;b": "CGCTACG"}, [sam_line("r", 0, "a&lt;b", 0, "7M", each) for each in bases]
    )
    for name, options in ("calls", []), ("none", ["-Q", 61, "--control-contig", "a&lt;b"]):
        pygpu("methylation", *inputs, "-o", tmp_path / name, "--device", "cpu", *options)
    with visit(browser, tmp_path / "calls.methylation.html", width) as page:
        assert list(headlines(page).values()) == ["50.0 %", "\N{EN DASH}", "25.0 %", "75.0 %", "2"]
        [first] = panel(page, "M-bias, read 1").locator("path.blue").evaluate(READ_POINTS, [0])
        assert first == pytest.approx([1, 25], abs=0.5)
        assert panel(page, "By contig").locator("tbody th").all_inner_texts() == ["a&lt;b"]
    with visit(browser, report(tmp_path, tmp_path.glob("*.json")), width) as page:
        assert page.locator(".empty").count() == 5  # three of no calls, and two for want of depth


def test_each_command_writes_its_own_page(browser, example, paired, tmp_path):
    pygpu("qc", example / "single_L001_R1.fastq.gz", "-o", tmp_path / "trimmed", "--device", "cpu")
    for path, sections in [
        (tmp_path / "trimmed.html", ["Reads"]),
        (paired[0].with_name("paired.mapping.html"), ["Reads", "Mapping"]),
        (paired[0].with_name("paired.depth.html"), ["Depth"]),
    ]:
        with visit(browser, path) as page:
            assert page.locator(".headlines a").all_inner_texts() == sections


def test_several_samples_are_compared(browser, paired, single, tmp_path):
    with visit(browser, report(tmp_path, [*single[1:], *paired]), 360) as page:
        rows = [row.locator("th, td").all_inner_texts() for row in page.locator(".overview tbody tr").all()]
        columns = page.locator(".overview button").all_inner_texts()
        assert panel(page, "Coverage").locator("path title").all_text_contents() == ["paired", "single"]
    table = dict(zip(columns, zip(*rows, strict=True), strict=True))
    assert table["Sample"] == ("paired", "single")
    assert table["Raw reads"] == ("8,000", "\N{EN DASH}")
    assert table["Insert size"][1] == "\N{EN DASH}" != table["Mean depth"][1]


def test_a_page_opens_with_the_findings_and_gives_each_sample_a_status(browser, example, paired, single, tmp_path):
    (tmp_path / "other.fa").write_text(">other\n" + "".join(random.Random(99).choices("ACGT", k=20_000)))
    wrong = analyse(tmp_path / "other.fa", sorted(example.glob("single*")), tmp_path / "wrong")
    odd, old = (json.loads(single[1].read_text()) for _ in range(2))
    odd["findings"], old["pygpu"] = [{"level": "warn", "message": "look"}], {**old["pygpu"], "sample": "old"}
    del old["findings"], old["pygpu"]["reference"], old["pygpu"]["command"], old["summary"]["failed_filters"]
    for name, content in ("odd", odd), ("old", old):
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    files = *paired, *wrong, tmp_path / "odd.json", tmp_path / "old.json"
    log = pygpu("report", *files, "-o", tmp_path / "r.html").stderr.splitlines()
    assert "the sample fails: wrong: none of the reads map to other.fa" in "".join(log[:2])
    assert "pygpu: warning: single: look" in log[1:]
    with visit(browser, tmp_path / "r.html", 360) as page:
        opening = page.locator("main > :first-child")
        assert opening.locator("a").all_inner_texts() == ["wrong", "single"]
        assert opening.inner_text().count("none of the reads map") == 1
        assert page.locator(".overview .status").all_inner_texts() == ["not judged", "pass", "warn", "fail"]
        assert "Properly paired" in page.locator(".overview button").all_inner_texts()
        assert page.inner_text("header .reference") == "References: other.fa, reference.fa"
    with visit(browser, tmp_path / "wrong.mapping.html") as page:
        assert page.inner_text("main").startswith("fail\nnone of the reads map")


def test_the_first_releases_metrics_open_whole(browser, tmp_path):
    with visit(browser, report(tmp_path, (STORED / "metrics-1").iterdir())) as page:
        assert page.locator(".headlines a").all_inner_texts() == ["Reads", "Mapping", "Depth", "Methylation", "Markers"]
        assert page.inner_text(".status") == "not judged"
        assert headlines(page)["Mapped"] == "100 %"


def test_a_sample_with_no_adapters_does_not_flatten_the_others(browser, paired, tmp_path):
    content = json.loads(paired[0].read_text())
    for name, reads in ("a", 0), ("b", 2400):
        content["pygpu"]["sample"], content["adapter_cutting"]["positions"] = name, [0, 0, reads]
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    with visit(browser, report(tmp_path, tmp_path.glob("*.json"))) as page:
        ((_, highest),) = panel(page, "Adapter content").locator("path.orange").evaluate(READ_POINTS, [1])
    assert highest == pytest.approx(30, abs=0.3)


def test_two_hundred_samples_sort_and_unfold(browser, paired, tmp_path):
    files = [copy_as(f"s{n}", paired[2], tmp_path / f"{n}.json", mean_depth=n * 7 % 200) for n in range(200)]
    files += [copy_as("no depth", paired[1], tmp_path / "mapping.json")]
    with visit(browser, report(tmp_path, files)) as page:
        names = page.locator(".overview a")
        assert names.all_inner_texts() == ["no depth", *(f"s{n}" for n in range(200))]
        rising = [f"s{n}" for n in sorted(range(200), key=lambda n: n * 7 % 200)]
        for order in rising, rising[::-1]:
            page.locator(".overview button", has_text="Mean depth").click()
            assert names.all_inner_texts() == [*order, "no depth"]
        names.first.click()
        assert page.locator("details[open] summary").all_inner_texts() == [rising[-1]]


def test_dark_mode_and_print(browser, paired, tmp_path):
    colours = "[getComputedStyle(document.body).color, getComputedStyle(document.body).backgroundColor]"
    with visit(browser, report(tmp_path, paired), color_scheme="dark") as page:
        ink, paper = (int(colour[4:].partition(",")[0]) for colour in page.evaluate(colours))
        assert ink > 200 > 50 > paper
        page.emulate_media(media="print")
        ink, paper = (int(colour[4:].partition(",")[0]) for colour in page.evaluate(colours))
        assert paper > 200 > 50 > ink


@pytest.mark.parametrize("mates", [1, 2])
def test_no_reads(browser, example, tmp_path, mates):
    reads = [tmp_path / f"{mate}.fastq" for mate in range(mates)]
    for path in reads:
        path.touch()
    with visit(browser, report(tmp_path, analyse(example / "reference.fa", reads, tmp_path / "empty"))) as page:
        found = headlines(page)
        assert [found[label] for label in ("Raw reads", "Passed", "Mapped")] == ["0", "\N{EN DASH}", "\N{EN DASH}"]
        assert "Nothing to show" in panel(page, "Mapping quality").inner_text()


def test_a_thousand_cycles(browser, tmp_path):
    rng = random.Random(1)
    reads = (f"@{n}\n{''.join(rng.choices('ACGT', k=1000))}\n+\n{'I' * 999}5\n" for n in range(50))
    (tmp_path / "long.fastq").write_text("".join(reads))
    pygpu("qc", tmp_path / "long.fastq", "-o", tmp_path / "long", "--device", "cpu")
    with visit(browser, tmp_path / "long.html") as page:
        (last,) = panel(page, "Quality by cycle, read 1").locator("path.dashes").evaluate(READ_POINTS, [1])
    assert last == pytest.approx([1000, 20], rel=0.01)


@pytest.mark.parametrize("contigs", [1, 3])
def test_names_stay_text(browser, paired, tmp_path, contigs):
    qc, _, depth = contents = [json.loads(path.read_text()) for path in paired]
    qc["adapter_cutting"]["adapters"] = [{"name": HOSTILE, "sequence": HOSTILE, "mate": 1, "source": "given"}]
    depth["settings"] |= {"regions": HOSTILE, "control": HOSTILE}
    points = [n for n, contig in enumerate(depth["track"]["contig"]) if contig < contigs]
    depth["track"] = {key: values[: len(points)] for key, values in depth["track"].items()}
    depth["track"]["contigs"] = [{"name": HOSTILE, "length": 100_000}] * contigs
    for number, content in enumerate(contents):
        content["pygpu"] |= dict.fromkeys(("sample", "reference", "command"), HOSTILE)
        content["findings"] = [{"level": "warn", "message": HOSTILE}]
        (tmp_path / f"{number}.json").write_text(json.dumps(content))
    others = [paired[2]] * (contigs > 1)
    with visit(browser, report(tmp_path, [*tmp_path.glob("*.json"), *others]), 360) as page:
        assert page.title() == ("2 samples" if others else HOSTILE) + " · pygpu"
        assert (page.locator("script").count(), page.locator("img").count()) == (len(others), 0)
        assert page.locator(".findings li").first.text_content() == page.locator("code").first.text_content() == HOSTILE
        for title in "Adapters", "Normalised depth":
            assert HOSTILE in panel(page, title).text_content()
        assert page.locator("h3", has_text="Depth").first.text_content().count(HOSTILE) == 2


def test_files_of_one_sample_and_kind_are_kept_apart(browser, paired, tmp_path):
    lanes = [copy_as("x", paired[0], tmp_path / f"lane{n}.json") for n in (1, 2)]
    with visit(browser, report(tmp_path, [*lanes, lanes[0], copy_as("x", paired[1], tmp_path / "m.json")])) as page:
        assert page.locator(".overview a").all_inner_texts() == ["x (lane1.json)", "x (lane2.json)", "x"]


def test_files_of_one_name_are_told_apart_by_their_folders(browser, paired, tmp_path):
    for folder in "AB":
        (tmp_path / folder).mkdir()
    runs = [copy_as("x", paired[0], tmp_path / folder / "x.json") for folder in "AB"]
    with visit(browser, report(tmp_path, runs)) as page:
        assert page.locator(".overview a").all_inner_texts() == [f"x ({path})" for path in runs]


def test_the_same_bytes_from_any_order_and_folder_without_numba(paired, single, tmp_path):
    expected = report(tmp_path, [*paired, *single]).read_bytes()
    copies = [shutil.copy(path, tmp_path) for path in [*paired, *single][::-1]]
    done = run(sys.executable, "-X", "importtime", "-m", "pygpu", "report", *copies, "-o", tmp_path / "again.html")
    assert (tmp_path / "again.html").read_bytes() == expected
    assert ({"jinja2", "numba", "numpy"} & set(done.stderr.split())) == {"jinja2"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: b"\x1f\x8b\x08", "expected the JSON metrics of pygpu"),
        (lambda text: b"", "expected the JSON metrics of pygpu"),
        (lambda text: b'["pygpu"]', "expected the JSON metrics of pygpu"),
        (lambda text: text.replace(b'"pygpu"', b'"fastp"'), "expected the JSON metrics of pygpu"),
        (lambda text: text.replace(b'"mapping"', b'"future"'), "cannot show 'future' metrics"),
        (lambda text: b'{"a":' * 100_000, "the metrics are damaged"),
        (lambda text: text.replace(b'"median": ', b'"median": ' + b"9" * 400), "a number has 40"),
        (lambda text: text.replace(b'"findings": [', b'"findings": [{"level": "x"}'), "a finding has the level 'x'"),
        (lambda text: text[:100], "the metrics are damaged"),
        (lambda text: text.replace(b'"mapq"', b'"other"'), "the metrics are damaged ('mapq' is missing)"),
        (lambda text: text.replace(b'"median":', b'"median": "many", "was":'), "the metrics are damaged"),
        (lambda text: text.replace(b'"secondary":', b'"secondary": "many", "was":'), "the metrics are damaged"),
    ],
)
def test_another_file_is_refused_by_name(paired, tmp_path, spoil, message):
    (tmp_path / "bad.json").write_bytes(spoil(paired[1].read_bytes()))
    error = pygpu("report", paired[0], tmp_path / "bad.json", "-o", tmp_path / "r.html", status=1).stderr
    assert error.startswith(f"pygpu: error: {tmp_path}/bad.json: ")
    assert message in error
    assert [path.name for path in tmp_path.iterdir()] == ["bad.json"]


def test_wrong_paths(paired, tmp_path):
    assert "cannot read absent.json" in pygpu("report", "absent.json", "-o", tmp_path / "r.html", status=1).stderr
    assert "cannot write" in pygpu("report", *paired, "-o", "/dev/null/r.html", status=1).stderr
    assert "end in .html" in pygpu("report", "-o", *paired, status=2).stderr  # would overwrite the first
    with pytest.raises(UsageError, match="at least one"):
        write_report([], tmp_path / "r.html")
    for metrics, output in (paired, None), ([{"pygpu": {}}], "r.html"), (None, "r.html"):
        with pytest.raises(UsageError, match="must be a file's path"):
            write_report(metrics, output)


def test_one_path_or_a_glob_and_a_file_saved_by_notepad(paired, tmp_path):
    expected = report(tmp_path, paired[1:2]).read_bytes()
    (tmp_path / "a.json").write_text(paired[1].read_text(), "utf-8-sig", newline="\r\n")
    for metrics in str(tmp_path / "a.json"), tmp_path.glob("*.json"):
        write_report(metrics, tmp_path / "r.html")
        assert (tmp_path / "r.html").read_bytes() == expected


def test_rounding_hides_no_exception():
    shares = 0, 1e-7, 0.0042, 0.5, 0.9951, 1 - 1e-7, 1
    expected = ["0 %", "< 0.01 %", "0.42 %", "50.0 %", "99.51 %", "> 99.99 %", "100 %"]
    assert list(map(numbers.percent, shares)) == expected
    assert list(map(numbers.short, (9876, 98_765, 9_876_543, 9.1e10))) == ["9,876", "98.8 k", "9.88 M", "91 G"]
