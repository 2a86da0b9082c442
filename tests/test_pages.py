"""What the manual links to and names is there."""

import re

import pytest
from manual import FENCED, PAGES, ROOT

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@each_page
def test_names_from_c_are_public(page):
    """The page on the architecture may name internal ones. One that ends in _ is a prefix."""
    folders = ["include/helmert", *(["src"] if page.name == "architecture.md" else [])]
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*.h"))
    known = set(re.findall(r"\w+", "".join(path.read_text() for path in paths)))
    assert set(re.findall(r"\b(?:hlm|HLM)_\w*[^\W_]\b", page.read_text())) - known == set()


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"(docs/{page.name})" not in readme.read_text()] == []
