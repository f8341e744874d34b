"""Read what the forms of the Galaxy tools call each option, from the tools' XML."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


@dataclass(frozen=True)
class Field:
    label: str
    choices: Mapping[str, str] = field(default_factory=dict)
    """The text that a list shows for each value of the option."""


Form = Mapping[str, Field]
"""A tool's fields, by the option that each gives to the command."""


def read_forms(folder: Path) -> dict[str, Form]:
    """Return each tool's form by the tool's name, which is its command, such as `pygpu graph paths`."""
    files = {path.name: ElementTree.parse(path).getroot() for path in folder.glob("*.xml")}
    return {
        tool.attrib["name"]: dict(_fields(_expanded(inputs, _macros(tool, files), tool)))
        for tool in files.values()
        for inputs in tool.iterfind("inputs")
    }


def _macros(file: Element, files: Mapping[str, Element]) -> dict[str, Element]:
    macros: dict[str, Element] = {}
    for imported in file.iter("import"):
        macros |= _macros(files[str(imported.text)], files)
    return macros | {macro.attrib["name"]: macro for macro in file.iter("xml")}


def _expanded(element: Element, macros: Mapping[str, Element], call: Element) -> Element:
    """Copy an element with each macro in place of the <expand> that calls it.

    `call` is the <expand> that this element came by. It has the tokens, and what takes the place of a <yield>.
    """
    filled = {
        key: re.sub(r"@(\w+)@", lambda token: call.get(token[1].lower(), ""), text) for key, text in element.items()
    }
    copy = Element(element.tag, filled)
    copy.text = element.text
    for child in element:
        if child.tag != "yield":
            copy.append(_expanded(child, macros, call))
        elif name := child.get("name"):
            copy.extend(call.findall(f"token[@name='{name}']/*"))
        else:
            copy.extend([given for given in call if given.tag != "token"])
    return _expanded(macros[filled["macro"]], macros, copy) if element.tag == "expand" else copy


def _fields(group: Element, title: str | None = None) -> Iterator[tuple[str, Field]]:
    """A field that is repeated goes by the repeat's `title`."""
    for child in group:
        if child.tag == "param":
            yield from _options(child, title or child.get("label", ""), chooses_case=group.tag == "conditional")
        else:
            yield from _fields(
                child, child.get("title") if child.tag == "repeat" and child.get("max") != "1" else title
            )


def _options(param: Element, label: str, chooses_case: bool) -> Iterator[tuple[str, Field]]:
    """Yield the options that one field stands for. A conditional's case `count` stands for --count."""
    choices = {choice.attrib["value"]: choice.text or choice.attrib["value"] for choice in param.iterfind("option")}
    if argument := param.get("argument"):
        yield argument, Field(label, choices)
    if opposite := param.get("falsevalue"):
        yield opposite, Field(f"{label}: No")
    for value, text in choices.items():
        if chooses_case or value.startswith("--"):
            yield f"--{value.removeprefix('--')}", Field(f"{label}: {text}")
