"""Put a command's messages in the words that a Galaxy user sees: the datasets' names, and the form's labels."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pygpu.cli.galaxy.forms import Form

# The tools link each dataset as FOLDER/NUMBER/NAME, where NAME is its name in the history.
_LINK = re.compile(r"\w+/\d+/([^/]+)")
_OPTION = r"(?<![^\s(/])(?P<option>--[a-z][\w-]*|-[a-zA-Z]\b)(?: (?P<value>\w[\w-]*+)(?!/))?"
_PARTS = (
    r"`(?P<command>pygpu(?: [a-z][\w-]*)+)(?P<arguments>[^`]*)`",
    r"(?<!\w)(?:'[^']*'|\"[^\"]*\"|“[^”]*”|`[^`]*`)(?!\w)",  # a user's text, a label, or another program's command
    _OPTION,
    r"(?P<stop>[.?] (?=[A-Z`-]))",
)


class Wording:
    """Call it with a message. A sentence after the first is left out if it names only what Galaxy lacks."""

    def __init__(self, forms: Mapping[str, Form], arguments: Sequence[str], options: Collection[str]) -> None:
        """`arguments` are the command's. `options` are all of pygpu's: any other is another program's, and stays."""
        typed = " ".join(["pygpu", *arguments, ""])
        self._form = next((form for name, form in forms.items() if typed.startswith(f"{name} ")), {})
        # `report` has no options, and passes on findings that their own tools have worded.
        self._forms, self._options = forms, options if self._form else ()
        self._names = {
            str(path): link[1]
            for link in filter(None, map(_LINK.fullmatch, arguments))
            for path in (link[0], Path(link[0]).absolute(), Path(link[0]).resolve())
            if Path(link[0]).is_symlink()
        }
        paths = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True))) or "(?!)"
        self._paths = re.compile(paths)
        self._parts = re.compile("|".join([paths, *_PARTS]))

    def __call__(self, message: str) -> str:
        first, *rest = self._sentences(message)
        kept = [first, *filter(self._can_be_followed, rest)]
        return "".join(self._parts.sub(self._reworded, sentence) for sentence in kept).removesuffix(". ").rstrip()

    def with_names(self, text: str) -> str:
        return self._paths.sub(lambda path: self._names[path[0]], text)

    def _sentences(self, message: str) -> list[str]:
        ends = [part.end() for part in self._parts.finditer(message) if part["stop"]]
        return [message[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]

    def _can_be_followed(self, sentence: str) -> bool:
        return any(map(self._is_offered, sentence.split(", ") if ", or " in sentence else [sentence]))

    def _is_offered(self, advice: str) -> bool:
        parts = list(self._parts.finditer(advice))
        offered = [part["option"] in self._form for part in parts if part["option"] in self._options]
        offered += [part["command"] in self._forms for part in parts if part["command"]]
        return any(offered) or not offered

    def _reworded(self, part: re.Match[str]) -> str:
        if part["command"] in self._forms:
            form = self._forms[part["command"]]
            settings = [self._label(form, option) for option in re.finditer(_OPTION, part["arguments"])]
            return " with ".join(filter(None, [part["command"], " and ".join(settings)]))
        if part["option"] in self._options:
            return self._label(self._form, part)
        return self.with_names(part[0])

    @staticmethod
    def _label(form: Form, part: re.Match[str]) -> str:
        """The word after an option is its value if the field offers it, or if it is a number."""
        option, word = part["option"], part["value"] or ""
        after = part[0].removeprefix(option)
        if option not in form:
            return f"{option} (not in Galaxy){after}"
        if word in form[option].choices:
            return f"“{form[option].label}: {form[option].choices[word]}”"
        if re.fullmatch(r"0x[\dA-Fa-f]+", word):  # a field for numbers takes only decimal ones
            after = f" {int(word, 16)}"
        return f"“{form[option].label}”{after}"
