"""The tree is as docs/architecture.md says, and the documents' links lead somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
LAYERS = re.findall(r"^\| `user/(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.M)


def test_the_architecture_lists_every_folder():
    assert sorted(LAYERS) == sorted(path.name for path in (ROOT / "user").iterdir())


def test_a_folder_includes_only_from_those_above_it():
    includes = [(source, folder) for source in ROOT.glob("user/*/*.[ch]")
                for folder in re.findall(r'^#include "(\w+)/', source.read_text(), re.M)]
    assert includes
    assert [(str(source), folder) for source, folder in includes
            if LAYERS.index(folder) > LAYERS.index(source.parent.name)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Pairs of a file and an anchor, which may be empty."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    return [(page.parent / path if path else page, anchor) for path, anchor in found]


def test_every_link_leads_somewhere():
    assert [(page.name, file.name, anchor) for page in PAGES for file, anchor in links(page)
            if not file.exists() or anchor and anchor not in anchors(file)] == []


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {file for file, _ in links(readme)} == {readme}
