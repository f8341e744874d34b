"""Galaxy's wrappers against the commands that they run. tests/cluster/galaxy runs them on a real Galaxy."""

import json
import logging
import re
from pathlib import Path
from xml.etree import ElementTree

import click
import pytest
import yaml
from galaxy.util.xml_macros import load
from support.commands import pygpu
from support.folders import ROOT, STORED

from pygpu import __version__
from pygpu.cli import main
from pygpu.cli.galaxy.forms import read_forms
from pygpu.cli.galaxy.history import SHOWN, TOOLS_VARIABLE, telling_galaxy
from pygpu.cli.options.alt_contigs import alt_contigs
from pygpu.cli.options.bwa import aligning
from pygpu.cli.options.duplicates import optical_distance, tagging
from pygpu.cli.options.insert_size import stated_insert_size
from pygpu.errors import DeviceError, InputError
from pygpu.run_log import current_run, fail, logged_run, warn
from pygpu.sites.galaxy import CPU_TOOLS, GPU_TOOLS

SETTINGS = ROOT / "conf/galaxy"
FILES = sorted(path for path in SETTINGS.glob("tools/*.xml") if not path.name.startswith("macros"))
TOOLS = {tool.get("id"): tool for tool in (load(path).getroot() for path in FILES)}
DATA = SETTINGS / "tools/test-data"
COMMANDS = {f"pygpu {name}": command for name, command in main.commands.items() if name != "graph"} | {
    f"pygpu graph {name}": command for name, command in main.commands["graph"].commands.items()
}
each_tool = pytest.mark.parametrize("tool", TOOLS.values(), ids=list(TOOLS))


def options_of(tool):
    return {
        name: option for option in COMMANDS[tool.get("name")].params for name in option.opts + option.secondary_opts
    }


def unknown_options(tool):
    """Those that the form, or the command's template, would give to pygpu."""
    fields = [
        element.get(key, "")
        for element in tool.iterfind("inputs//*")
        for key in ("argument", "value", "truevalue", "falsevalue")
    ]
    script = re.sub(r"(mkdir|ln|gzip) -\w+", "", tool.findtext("command"))
    return set(re.findall(r"(?<![^\s'])--?[a-zA-Z][\w-]*", " ".join([script, *fields]))) - set(options_of(tool))


def test_every_analysis_has_a_tool_in_the_panel_and_a_queue():
    others = "doctor", "example", "gather", "graph merge", "index", "site"
    assert {tool.get("name") for tool in TOOLS.values()} == set(COMMANDS) - {f"pygpu {name}" for name in others}
    assert sorted(TOOLS) == sorted(GPU_TOOLS + CPU_TOOLS)
    assert {name for name, tool in TOOLS.items() if "--device" in options_of(tool)} == set(GPU_TOOLS)
    panel = {tool.get("file") for tool in ElementTree.parse(SETTINGS / "tool_conf.xml").iter("tool")}
    assert panel > {path.name for path in FILES}
    with_pages = [name for name, tool in TOOLS.items() if tool.find("outputs/data[@format='html']") is not None]
    assert (SETTINGS / "sanitize_allowlist.txt").read_text().split() == with_pages


@each_tool
def test_a_wrapper_uses_only_its_commands_options(tool):
    assert f"{tool.get('name')} " in tool.findtext("command")
    assert tool.get("version").startswith(f"{__version__}+galaxy")
    assert unknown_options(tool) == set()


@pytest.mark.parametrize("option", ["--window", "--control", "--threads"], ids=["form", "template", "macro"])
def test_a_lost_option_is_found(monkeypatch, option):
    command = COMMANDS["pygpu depth"]
    monkeypatch.setattr(command, "params", [kept for kept in command.params if option not in kept.opts])
    assert unknown_options(TOOLS["pygpu_depth"]) == {option}


@pytest.mark.parametrize("name", ["pygpu_map", "pygpu_depth", "pygpu_snpmap"])
def test_a_tool_offers_each_option_of_alt_contigs_tags_and_scores(name):
    command = click.command()(alt_contigs(aligning(stated_insert_size(tagging(optical_distance(lambda: None))))))
    wanted = {option.opts[-1] for option in command.params if option.expose_value} & set(options_of(TOOLS[name]))
    assert "--alt" in wanted
    assert wanted <= {field.get("argument") for field in TOOLS[name].iterfind("inputs//param")}


@each_tool
def test_a_form_has_the_commands_defaults_and_choices(tool):
    context = click.Context(COMMANDS[tool.get("name")])
    for field in tool.iterfind("inputs//param[@argument]"):
        option = options_of(tool)[field.get("argument")]
        offered = [choice.get("value") for choice in field.iterfind("option")]
        if isinstance(option.type, click.Choice):
            assert sorted(offered) == sorted(option.type.choices), option
        preset = next((choice.get("value") for choice in field.iterfind("option[@selected]")), field.get("value"))
        default = option.to_info_dict()["default"]
        if preset is not None and default is not None and not option.is_flag:
            assert option.type(preset, option, context) == option.type(default, option, context), option


def name_of(field):
    return field.get("name") or field.get("argument").lstrip("-").replace("-", "_")


def saved_fields(form, prefix=""):
    """Yield the fields that a saved workflow must fill: all but those in repeats."""
    for field in form:
        if field.tag == "param":
            yield prefix + name_of(field)
        elif field.tag in ("section", "conditional", "when"):
            yield from saved_fields(field, prefix if field.tag == "when" else f"{prefix}{name_of(field)}|")


@each_tool
def test_a_saved_workflow_fills_a_form(tool):
    """Galaxy refuses one that lacks a field, so put a new field in the macro `more`."""
    saved = yaml.safe_load((STORED / "galaxy_fields.yml").read_text())
    assert sorted(set(saved_fields(tool.find("inputs")))) == saved[tool.get("id")]


def check_state(form, state):
    fields = {name_of(field): field for field in form}
    assert {name for name, field in fields.items() if field.tag != "repeat"} <= set(state) <= set(fields)
    for name, value in state.items():
        if fields[name].tag == "section":
            check_state(fields[name], value)
        elif fields[name].tag == "conditional":
            choice = fields[name].find("param")
            check_state([choice, *fields[name].find(f"when[@value='{value[choice.get('name')]}']")], value)


@pytest.mark.parametrize("path", sorted(SETTINGS.glob("workflows/*")), ids=lambda path: path.name)
def test_a_workflow_fills_every_field_and_joins_outputs_that_exist(path):
    workflow = yaml.safe_load(path.read_text())
    sources = set(workflow["inputs"])
    for name, step in workflow["steps"].items():
        tool = TOOLS[step["tool_id"]]
        assert step["tool_version"] == tool.get("version")
        check_state(tool.find("inputs"), step["state"])
        assert set(re.findall(r"link': '(.*?)'", str(step["state"]))) <= sources
        outputs = {output.get("name") for output in tool.find("outputs")}
        assert set(step["out"]) <= outputs
        sources |= {f"{name}/{output}" for output in outputs}
    assert {output["outputSource"] for output in workflow["outputs"].values()} <= sources


@each_tool
def test_pygpu_reads_the_labels_that_galaxy_shows(tool):
    assert f"export {TOOLS_VARIABLE}=" in tool.findtext("command")
    repeats = [repeat for repeat in tool.iterfind("inputs//repeat") if repeat.get("max") != "1"]
    repeated = {param: repeat.get("title") for repeat in repeats for param in repeat}
    shown = {
        param.get("argument"): repeated.get(param, param.get("label"))
        for param in tool.iterfind("inputs//param[@argument]")
    }
    form = read_forms(SETTINGS / "tools")[tool.get("name")]
    assert {option: form[option].label for option in shown} == shown


@pytest.fixture
def linked(tmp_path, monkeypatch):
    """Be in a Galaxy job. Return a function that links a file under its name in the history, as the tools do."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(TOOLS_VARIABLE, str(SETTINGS / "tools"))

    def link(file, name):
        path = Path("inputs", f"{len(list(Path().glob('inputs/*'))):06}", name)
        path.parent.mkdir(parents=True)
        path.symlink_to(DATA / file)
        return str(path)

    return link


def info(result):
    """What Galaxy keeps of a job's output, for its datasets."""
    return f"{result.stdout.strip()}\n{result.stderr.strip()}"[:SHOWN].strip()


def worded(command, message, *arguments):
    with logged_run(), telling_galaxy(main, [*command.split(), *arguments]):
        return current_run().wording(message)


def test_the_history_shows_an_error_alone_and_the_log_stays_whole(linked, monkeypatch):
    command = "qc", linked("truncated.fastq", "my reads.fastq"), "-o", "out"
    result = pygpu(*command, status=1)
    assert (
        info(result) == "Error: my reads.fastq: record 3, line 12: expected 150 qualities, one for each base, found 91"
    )
    monkeypatch.delenv(TOOLS_VARIABLE)
    plain = pygpu(*command, status=1)
    assert (plain.stdout, plain.stderr) == ("", result.stderr)


def test_the_history_shows_a_healthy_runs_summary_alone(linked):
    result = pygpu("graph", "cliques", linked("interactions.tsv", "yeast"), "--size", 8, "--count", "-o", "out.tsv")
    assert re.fullmatch(r"1 set in [\d.]+ s", info(result))


def test_a_finding_has_the_same_words_in_the_history_and_the_metrics(linked):
    inputs = linked("genome.fa", "hg38"), linked("bisulfite.bam", "blood 1")
    result = pygpu("methylation", *inputs, "--min-mapq", 200, "-o", "out")
    metrics = json.loads(Path("out.methylation.json").read_text())
    messages = [found["message"] for found in metrics["findings"]]
    assert metrics["pygpu"]["command"] == "pygpu methylation hg38 'blood 1' --min-mapq 200 -o out"
    assert "See “Lowest mapping quality”" in str(messages)
    assert info(result).startswith(f"FAIL: {messages[0]}")
    assert all(f": {message}" in result.stdout for message in messages)
    assert not re.search("inputs/|--[a-z]", result.stdout)
    assert re.search(r"^pygpu: warning: .* See --min-mapq$", result.stderr, re.MULTILINE)


def test_a_report_names_the_failed_sample_first_in_the_words_of_its_tool(linked, tmp_path):
    inputs = []
    for sample, level, message in ("a", "warn", "slow. Raise --memory"), ("b", "fail", "See “Sites”"):
        metrics = json.loads((DATA / "depth.json").read_text()) | {"findings": [{"level": level, "message": message}]}
        metrics["pygpu"]["sample"] = sample
        (tmp_path / sample).write_text(json.dumps(metrics))
        inputs.append(linked(tmp_path / sample, sample))
    shown = info(pygpu("report", *inputs, "-o", "out.html"))
    assert shown == "FAIL: b: See “Sites”\nWarning: a: slow. Raise --memory"


def test_a_bad_value_is_blamed_on_its_field(linked):
    result = pygpu("map", "ref.fa", "r.fq", "-o", "out.bam", "--rrbs-sizes", "big", status=2)
    assert info(result) == "Error: “RRBS: the fragments' sizes”: expected a range such as 40-220, found 'big'"


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (InputError("bad"), "bad"),
        (DeviceError("no usable GPU: run pip install"), "Tell Galaxy's administrator"),
        (MemoryError(), "Ask Galaxy's administrator"),
        (KeyError("x"), "a fault in pygpu"),
    ],
)
def test_the_worst_comes_first(linked, capsys, error, shown):
    def run():
        logging.getLogger("pygpu.runtime.cache.files").warning("set PYGPU_CACHE_DIR")
        logging.getLogger("pygpu.cli.commands.map").info("summary")
        logging.getLogger("pygpu.mapping").info("detail")
        warn("doubt")
        fail("failure")
        warn("doubt")
        warn("more")
        raise error

    with pytest.raises(type(error)), logged_run(), telling_galaxy(main, ["map"]):
        run()
    first, *rest = capsys.readouterr().out[:SHOWN].strip().splitlines()
    assert first.startswith("Error: ")
    assert shown in first
    assert rest == ["FAIL: failure", "Warning 1 of 2: doubt", "Warning 2 of 2: more", "summary"]


@pytest.mark.parametrize(
    ("command", "message", "expected"),
    [
        (
            "map",
            "Try --bisulfite pbat or --qc",
            "Try “Bisulfite or EM-seq library: PBAT” or “Trim and filter the reads first”",
        ),
        ("map", "Use --no-mark-duplicates", "Use “Mark duplicates: No”"),
        ("map", "Use --single-end", "Use “The reads are: Single, even if their names show pairs”"),
        ("map", "-C keeps them, or -R", "“Keep all of each FASTQ comment” keeps them, or “Read group”"),
        ("qc", "Use --interleaved", "Use “The reads are: Paired, in one interleaved dataset”"),
        ("qc", "Use --phred33 if so", "Use “Scale of the qualities: Phred+33 (Sanger)” if so"),
        ("depth", "--exclude-flags 0x304", "“Leave out records with any of these SAM flags” 772"),
        (
            "depth",
            "as `pygpu map --multi-mappers unique` does",
            "as pygpu map with “A read with several best places gets: None” does",
        ),
        ("graph plexes", "-k must be 1 or more", "“k” must be 1 or more"),
        ("graph paths", "--from names no vertex", "“Source” names no vertex"),
        ("map", "it is slow. Raise --memory. Run `pygpu doctor`. Or wait", "it is slow. Or wait"),
        ("map", "it is slow. Raise --memory, or lower --batch-size", "it is slow"),
        ("map", "it is slow. Wait, or raise --memory", "it is slow. Wait, or raise --memory (not in Galaxy)"),
        (
            "depth",
            "too big. Raise --window or --batch-size",
            "too big. Raise “Bases in a window” or --batch-size (not in Galaxy)",
        ),
        ("depth", "unsorted. Try `samtools sort -o s.bam`", "unsorted. Try `samtools sort -o s.bam`"),
        ("snpmap", "no list. PLINK's --flip needs one", "no list. PLINK's --flip needs one"),
        ("map", "found 'a --qc. Or --memory'", "found 'a --qc. Or --memory'"),
    ],
)
def test_an_option_is_called_by_its_label(linked, command, message, expected):
    assert worded(command, message) == expected


@pytest.mark.parametrize("name", ["a --qc b", "Dr. Li's `pygpu doctor`. Use --memory", "Müller \\1 (肝"])
def test_a_datasets_name_stays_as_it_is(linked, name):
    short, path = linked("reads.bam", name[:1]), linked("genome.fa", name)
    message = f"{path} and {Path(path).absolute()}. Not {DATA / 'genome.fa'} but --sample {short}, {short!r}"
    expected = f"{name} and {name}. Not {name} but “Sample name” {name[:1]}, {name[:1]!r}"
    assert worded("map", message, short, path) == expected
