"""In tests/: `python -m support.interface` prints the commands and the Python API, one promise a line."""

import dataclasses
import importlib
import inspect
import re

import click

from pygpu.cli import main
from support.folders import ROOT

MANUAL = "".join(page.read_text() for page in ROOT.glob("docs/**/*.md"))
# Users get these from a function, and never make one.
RESULTS = re.compile(r".*Summary|Alignments|Hits|Consensus|Census|Listing|Motif|FrequentPattern|Graph|Worker")


def public_names():
    """Read the manual's table of modules and their names."""
    rows = re.findall(r"^\| `(pygpu[\w.]+)` \| (.*) \|$", (ROOT / "docs/running.md").read_text(), re.MULTILINE)
    return {module: re.findall(r"`(\w+)`", names) for module, names in rows}


def _command(name, command):
    if isinstance(command, click.Group):
        for child in command.commands.values():
            yield from _command(f"{name} {child.name}", child)
    needed = [option.opts[-1] for option in command.params if isinstance(option, click.Option) and option.required]
    files = [
        f"{one.type.name}{'...' * (one.nargs < 0)}{'?' * (not one.required)}"
        for one in command.params
        if isinstance(one, click.Argument)
    ]
    yield " ".join([name, "takes", *files, *needed])
    for option in (option for option in command.params if isinstance(option, click.Option)):
        kind = "flag" if option.is_flag else option.type.name + " repeated" * option.multiple
        default = (
            option.default if isinstance(option.default, str | int | float) and option.default is not False else ""
        )
        flag = max(option.opts, key=len)
        # A flag keeps its line when it gains a longer name.
        yield from (
            f"{name} {each}: {kind} {default}".rstrip() for each in option.opts if each == flag or each[1] == "-"
        )
        yield from (f"{name} {flag}: also {other}" for other in (*option.opts, *option.secondary_opts) if other != flag)
        yield from (f"{name} {flag}: may be {choice}" for choice in getattr(option.type, "choices", ()))


def _call(name, function):
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name not in ("self", "cls")]
    plain = [one for one in parameters if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]
    yield f"{name}({', '.join(one.name for one in plain if one.default is one.empty)})"
    for place, one in enumerate(parameters):
        if one.kind == one.VAR_KEYWORD:
            (keywords,) = inspect.get_annotations(function, eval_str=True)[one.name].__args__
            yield from (f"{name}: {keyword}" for keyword in keywords.__annotations__)
        elif one.default is not one.empty or one.kind != one.KEYWORD_ONLY:
            default = "" if one.default is one.empty else f"={one.default!r}"
            yield f"{name}: {one.name}{default}{'' if one.kind == one.KEYWORD_ONLY else f' at {place}'}"


def _class(name, kind):
    if issubclass(kind, Exception):
        yield f"{name} is a {kind.__base__.__name__} with exit code {kind.exit_code}"
        return
    if not RESULTS.fullmatch(kind.__name__):
        yield from _call(name, kind)
    if hasattr(kind, "_fields"):
        yield from (f"{name}.{field} at {place}" for place, field in enumerate(kind._fields))
    elif dataclasses.is_dataclass(kind):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind) if field.name[0] != "_")
    for owner in (owner for owner in kind.__mro__ if owner.__module__.startswith("pygpu")):
        attributes = set(re.findall(r"\bself\.([a-z]\w*)", inspect.getsource(owner))) - vars(owner).keys()
        yield from (f"{name}.{member}" for member in attributes if re.search(rf"`\.?{member}`", MANUAL))
        for member, value in vars(owner).items():
            if member[0] != "_" or member in ("__len__", "__iter__", "__getitem__", "__enter__"):
                if inspect.isfunction(value) or isinstance(value, classmethod | staticmethod):
                    yield from _call(f"{name}.{member}", getattr(kind, member))
                elif member not in (*getattr(kind, "_fields", ()), *getattr(kind, "__dataclass_fields__", ())):
                    yield f"{name}.{member}"


def promises():
    yield from _command("pygpu", main)
    for module, names in public_names().items():
        for name in names:
            value, name = getattr(importlib.import_module(module), name), f"{module}.{name}"
            if inspect.isclass(value) and value.__module__.startswith("pygpu"):
                yield from _class(name, value)
            elif inspect.isfunction(value):
                yield from _call(name, value)
            else:
                yield name


if __name__ == "__main__":
    print("\n".join(sorted(set(promises()))))
