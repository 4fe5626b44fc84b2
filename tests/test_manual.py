"""The manual's blocks run and print what it shows, and its links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import cvxssl
from cvxssl.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: A block's language and content, and the content of a text block that follows it at once.
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text("utf-8")


def prose_of(page):
    return re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)


def links_of(page):
    """Each link within the project, as its file and its anchor, which may be empty."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in links]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def assert_shows(shown, printed):
    assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    plt.switch_backend("Agg")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name)
def test_a_pages_blocks_run_in_order_and_print_what_it_shows(page, scratch, capsys):
    namespace = {"__name__": "__main__"}
    for language, content, shown in BLOCK.findall(text_of(page)):
        if language == "console":
            command, shown = content.split("\n", 1)
            assert main(shlex.split(command.removeprefix("$ cvxssl "))) == 0
        else:
            exec(compile(content, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        if shown or page.name == "tutorial.md":  # which shows all that it prints
            assert_shows(shown, printed)
    assert set(namespace) - {"__name__", "__builtins__"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    links = links_of(page)
    assert [file for file, _ in links if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in links if anchor and anchor not in anchors_of(file)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    paths = re.findall(r"`(?:python )?((?:\w+/)+(?:\w+\.py)?)[` ]", prose_of(page))
    missing = {path for path in paths if not (ROOT / path).exists() and not (ROOT / "cvxssl" / path).exists()}
    assert missing == set()


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links_of(PAGES[0])} == set()


def test_the_reference_names_all_that_is_public():
    reference = text_of(ROOT / "docs" / "reference.md")
    assert [name for name in cvxssl.__all__ if getattr(cvxssl, name) and not re.search(rf"\b{name}\b", reference)] == []
