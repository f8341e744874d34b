"""Read a cluster's description in YAML."""

import difflib
from typing import Any

import yaml

from pygpu.errors import InputError
from pygpu.sites.settings import READERS, Limits, Site

_JOINERS = {"options": " ", "gpu_options": " ", "cpu_queue": ",", "gpu_queue": ",", "before_script": "\n"}
_NULL = "tag:yaml.org,2002:null"


def parse_description(data: bytes, origin: str) -> Site:
    """Take each value as it is written: YAML itself would make the account 007 a 7, and the queue `no` false."""
    try:
        root = yaml.compose(data, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: this is not valid YAML ({error.problem})") from error
    except RecursionError as error:
        raise InputError(f"{origin}: expected lines such as `gpu_queue: gpu`, found values nested too deep") from error
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not text in UTF-8; save it as that") from error
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{origin}: expected lines such as `gpu_queue: gpu`. For the output of sinfo, use --sinfo")
    return Site(**_settings(root, READERS, origin))


def _settings(mapping: yaml.MappingNode, readers: dict[str, Any], origin: str) -> dict[str, Any]:
    found, seen = {}, set()
    for key, node in mapping.value:
        name = key.value.lower().replace("-", "_") if isinstance(key, yaml.ScalarNode) else "?"
        try:
            if name not in readers:
                close = difflib.get_close_matches(name, readers, 1)
                raise ValueError("no such setting; " + (f"write {close[0]}" if close else f"use {', '.join(readers)}"))
            if name in seen:
                raise ValueError("it is set twice")
            seen.add(name)
            if node.tag == _NULL or not node.value:
                continue
            if not isinstance(readers[name], dict):
                found[name] = readers[name](_text(name, node))
            elif isinstance(node, yaml.MappingNode):
                found[name] = Limits(**_settings(node, readers[name], origin))
            else:
                raise ValueError("expected limits such as {cpus: 64, memory: 240 GB, time: 72 h}")
        except ValueError as error:
            raise InputError(f"{origin}, line {key.start_mark.line + 1}: {name}: {error}") from error
    return found


def _text(name: str, node: yaml.Node) -> str:
    items = node.value if isinstance(node, yaml.SequenceNode) and name in _JOINERS else [node]
    if not all(isinstance(item, yaml.ScalarNode) for item in items):
        raise ValueError("expected one value")
    text = _JOINERS.get(name, "").join(item.value.strip() for item in items)
    text.encode()  # YAML's escapes can give half of a surrogate pair, which no file can hold
    return text
