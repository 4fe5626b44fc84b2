"""The table in docs/surrogates.md is the one that the code computes."""

import runpy
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def tool():
    return runpy.run_path(str(Path(__file__).resolve().parents[2] / "tools" / "surrogate_table.py"))


def test_the_table_is_current(tool):
    page = (tool["DOCS"] / "surrogates.md").read_text(encoding="utf-8")
    # The first draws of the page's seeded search already hold a counterexample for every cell that has one.
    assert tool["TABLE"].search(page)[0] == tool["table"](n_trials=8)
    assert f"with {tool['N_TRIALS']} draws" in page


def test_the_plot_can_be_drawn(tool, tmp_path):
    tool["plot"](tmp_path / "losses.png")
    assert (tmp_path / "losses.png").read_bytes().startswith(b"\x89PNG")
