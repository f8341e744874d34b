"""What users' commands and pipelines rely on. The stored list may gain lines, and must never lose one."""

import json
import re

from support.folders import ROOT


def parameters():
    for group in json.loads((ROOT / "nextflow_schema.json").read_text())["$defs"].values():
        for name, spec in group["properties"].items():
            default = spec.get("default", False if spec["type"] == "boolean" else None)
            yield f"--{name}: {spec.get('format', spec['type'])}, default {json.dumps(default)}"
            yield from (f"--{name} {choice}" for choice in spec.get("enum", []))
            yield from (f"--{name} with --analysis {each}" for each in spec.get("analyses", group.get("analyses", [])))


def profiles():
    block = (ROOT / "nextflow.config").read_text().partition("\nprofiles {")[2].partition("\n}")[0]
    return [f"-profile {name}" for name in re.findall(r"^    (\w+) \{", block, re.MULTILINE)]


def declarations(source, section):
    lines = source.partition(f"\n    {section}:\n")[2].partition("\n\n")[0].splitlines()
    return [line.strip() for line in lines if not line.strip().startswith("//")]


def shape(declaration):
    """Variables keep their names, which tell two files or two numbers apart. Patterns and staging are left out."""
    parts = re.findall(r"\b(val|path|eval)[( ](\w*)", declaration)
    text = ", ".join(f"{kind} {name}".strip() for kind, name in parts)
    return f"[{text}]" if declaration.startswith("tuple") else text


def modules():
    for path in sorted(ROOT.glob("modules/pygpu/pygpu/*/main.nf")):
        source = path.read_text()
        (process,) = re.findall(r"^process (\w+)", source, re.MULTILINE)
        yield f"{process} is in {path.relative_to(ROOT)}"
        # On one line, since a call breaks when an input is added.
        yield f"{process} takes {'; '.join(map(shape, declarations(source, 'input')))}"
        for position, output in enumerate(declarations(source, "output")):
            (name,) = re.findall(r"emit: (\w+)", output)
            yield f"{process} emits {name}, as out[{position}]: {shape(output)}"


def interface():
    return [*parameters(), *profiles(), *modules()]


def test_no_parameter_profile_or_channel_is_removed_or_changed():
    promised, offered = (ROOT / "tests/stored/pipeline-interface.txt").read_text().splitlines(), set(interface())
    assert promised
    assert [line for line in promised if line not in offered] == []


def test_every_module_has_the_same_copy_of_the_functions_that_keep_text_as_text():
    sources = [path.read_text() for path in ROOT.glob("modules/pygpu/pygpu/*/main.nf")]
    assert len({source[source.index("def shellWord") :] for source in sources}) == 1
