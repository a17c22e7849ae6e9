"""The manual's code runs: each page's Python blocks in order, in an empty folder.

A text block straight after a Python block is what that block prints, with `...` for any text.
"""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python( no-run)?\n(.*?)^```(?:\n+```text\n(.*?)^```)?", re.S | re.M)
LINK = re.compile(r"\]\((?!https?:)([^)#]+)[^)]*\)")
SECTION_LINK = re.compile(r"\]\((?!https?:)([^)#]*)#([^)]+)\)")


def anchors(page):
    """The page's headings as GitHub turns them into anchors."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_python_blocks_run(page, capsys):
    if page.name == "providers.md":
        pytest.importorskip("pyquil", reason="pyQuil needs Python 3.11 or 3.12")
    text, namespace = page.read_text(), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback point at the page's own line.
        code = compile("\n" * text.count("\n", 0, block.start(2)) + block[2], str(page), "exec")
        if not block[1]:
            exec(code, namespace)
        printed, shown = capsys.readouterr().out, block[3]
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert shown is None or doctest.OutputChecker().check_output(shown, printed, flags), printed


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in LINK.findall(page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_links_to_sections_lead_to_headings():
    broken = [
        (page.name, f"{file}#{anchor}")
        for page in PAGES
        for file, anchor in SECTION_LINK.findall(page.read_text())
        if anchor not in anchors(page.parent / (file or page.name))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(LINK.findall(PAGES[0].read_text()))
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= listed
