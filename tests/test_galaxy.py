"""Galaxy's wrappers against the commands that they run. tests/cluster/galaxy runs them on a real Galaxy."""

import re
from pathlib import Path
from xml.etree import ElementTree

import click
import pytest
import yaml
from galaxy.util.xml_macros import load

from pygpu import __version__
from pygpu.cli import main
from pygpu.sites.galaxy import CPU_TOOLS, GPU_TOOLS

SETTINGS = Path(__file__).parents[1] / "conf/galaxy"
FILES = sorted(path for path in SETTINGS.glob("tools/*.xml") if not path.name.startswith("macros"))
TOOLS = {tool.get("id"): tool for tool in (load(path).getroot() for path in FILES)}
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
        if preset is not None and default is not None:
            assert option.type(preset, option, context) == option.type(default, option, context), option


def check_state(form, state):
    fields = {field.get("name") or field.get("argument")[2:].replace("-", "_"): field for field in form}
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
