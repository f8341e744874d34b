"""The page is the same whether its templates are compiled, cached or damaged, or cannot be cached."""

import jinja2
from support.folders import STORED

from pygpu.report import write_report


def test_templates_are_compiled_once_and_again_if_damaged(tmp_path, monkeypatch):
    compiled, compile_one = [], jinja2.Environment.compile
    monkeypatch.setattr(jinja2.Environment, "compile", lambda *given: compiled.append(given[2]) or compile_one(*given))

    def page(cache):
        compiled.clear()
        monkeypatch.setenv("PYGPU_CACHE_DIR", str(cache))
        write_report(STORED / "metrics-1/s.mapping.json", tmp_path / "s.html")
        return (tmp_path / "s.html").read_bytes(), len(compiled)

    first, templates = page(tmp_path / "cache")
    assert templates > 1
    assert page(tmp_path / "cache") == (first, 0)
    stored = next((tmp_path / "cache").glob("templates-*/*"))
    stored.write_bytes(stored.read_bytes()[:-1])
    assert page(tmp_path / "cache") == (first, 1)
    assert page("/dev/null/cache") == (first, templates)
