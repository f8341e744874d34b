"""Look at a report in real Chromium."""

from contextlib import contextmanager

HOSTILE = """</title><script>document.title=1</script><img src=x>"'&amp;{{7*7}}"""


@contextmanager
def visit(browser, path, width=1280, **options):
    """Every page must load nothing but itself, log nothing, and fit its window."""
    with browser.new_context(viewport={"width": width, "height": 900}, offline=True, **options) as context:
        page, heard = context.new_page(), []
        page.on("request", lambda request: heard.append(request.url))
        page.on("console", lambda message: heard.append(message.text))
        page.on("pageerror", lambda error: heard.append(error.message))
        page.goto(path.as_uri())
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not {"None", "nan", "inf"} & set(page.inner_text("body").split())
        assert heard == [path.as_uri()]
