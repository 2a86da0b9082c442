"""Runs the manual's Python. The snippets of one page go on from each other."""

import runpy
from pathlib import Path

import pytest

import helmert

SNIPPETS = runpy.run_path(Path(__file__).parents[2] / "tests" / "manual.py")["written_in"]("python")


@pytest.mark.parametrize("page", sorted({snippet.page for snippet in SNIPPETS}))
def test_the_manuals_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    helmert.write(helmert.generate("manhattan", poses=100), "graph.g2o")
    names = {}
    for snippet in SNIPPETS:
        if snippet.page == page:
            exec(compile(snippet.code, str(snippet), "exec"), names)
    if page in ("README.md", "python.md"):
        assert helmert.read("solved.g2o").info().chi2 == pytest.approx(names["problem"].info().chi2)
    if page == "python.md":
        assert names["summary"].converged and names["poses"].shape == (500, 3)
        assert names["marginal"].shape == (3, 3)
