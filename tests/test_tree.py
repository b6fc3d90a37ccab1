"""The tree is as docs/architecture.md says, and the documents' links lead somewhere."""

import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
ARCHITECTURE = (ROOT / "docs/architecture.md").read_text()
ALLOWED = {folder: set(re.findall(r"\w+", others)) for folder, others
           in re.findall(r"^\| `user/(\w+)/` \|.*\|(.*)\|$", ARCHITECTURE, re.M)}


def includes():
    """From each module of user/, which is a .c and a .h of one name, to those that it includes."""
    found = {}
    for source in (ROOT / "user").rglob("*.[ch]"):
        module = str(source.relative_to(ROOT / "user").with_suffix(""))
        found.setdefault(module, set()).update(
            other for other in re.findall(r'^#include "(\w+/.*)\.h"', source.read_text(), re.M)
            if other != module and not (ROOT / "include" / f"{other}.h").exists())
    return found


def test_folders_include_just_what_the_architecture_lists():
    edges = {}
    for module, others in includes().items():
        folder = module.split("/")[0]
        edges.setdefault(folder, set()).update(
            {other.split("/")[0] for other in others} - {folder, "base"})

    assert edges == ALLOWED


def test_a_folder_includes_only_from_those_above_it():
    order = list(ALLOWED)

    assert order[0] == "base"
    assert [(folder, other) for folder, others in ALLOWED.items() for other in others
            if order.index(other) >= order.index(folder)] == []


def test_no_modules_include_each_other():
    assert "cli/main" in graphlib.TopologicalSorter(includes()).static_order()


def test_the_pages_name_only_sources_that_exist():
    named = {path for page in PAGES for path in re.findall(
        r"`((?:bpf|include|tests|user|vmlinux)/[\w/.]*)`", page.read_text()) if "ARCH" not in path}

    assert len(named) > 40
    assert [path for path in named if not (ROOT / path).exists()] == []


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
