"""The snippets of README.md and docs/*.md."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *(```|~~~)(.*?)\n(.*?)^ *\1$", re.MULTILINE | re.DOTALL)


class Snippet(NamedTuple):
    page: str
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def snippets_of(page):
    """One that is indented rather than fenced has no language."""
    text = page.read_text()
    for found in FENCED.finditer(text):
        yield Snippet(page.name, text.count("\n", 0, found.start()) + 1, found[2], found[3])
    prose = FENCED.sub(lambda found: "." + "\n." * found[0].count("\n"), text)
    for found in re.finditer(r"\n\n((?: {4}|\t).*)", prose):
        yield Snippet(page.name, prose.count("\n", 0, found.start(1)) + 1, "", found[1])


SNIPPETS = [snippet for page in PAGES for snippet in snippets_of(page)]


def written_in(language):
    return [snippet for snippet in SNIPPETS if snippet.language == language]
