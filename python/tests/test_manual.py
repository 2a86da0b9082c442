import re


def test_the_manuals_code_runs(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    text = (root / "docs" / "python.md").read_text()
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    assert names["summary"].converged and names["poses"].shape == (500, 3)
    assert names["marginal"].shape == (3, 3) and (tmp_path / "solved.g2o").exists()
