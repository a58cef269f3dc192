import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from similitude.io.export import write_tables


def test_latex_wraps_long_text_and_says_what_its_letters_need(tmp_path):
    table = pd.DataFrame({"weight": [1.5], "members": [", ".join(["ʃ", "é"] * 20)]}, index=["F1"])
    write_tables({"found": table}, tmp_path / "t.tex")
    text = (tmp_path / "t.tex").read_text(encoding="utf-8")
    assert r"\begin{tabular}{lrp{0.45\linewidth}}" in text
    assert "% For ʃ, use LuaLaTeX" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    labels = ["a_b & 5%", "[x]", "*", r"\input{x}", "$^~#", "<|>", "-- é", "{"]
    table = pd.DataFrame({"p_value": [1e-30, np.inf, -np.inf, np.nan, -1.5, 0, 1e9, 2], "text": labels}, index=labels)
    table.attrs["notes"] = ["G² ≥ χ² → 50% − 1…"]
    write_tables({"a": table, "b": table}, tmp_path / "t.tex")
    assert "LuaLaTeX" not in (tmp_path / "t.tex").read_text(encoding="utf-8")
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    ended = subprocess.run(["pdflatex", "-halt-on-error", "page.tex"], cwd=tmp_path, capture_output=True)
    assert ended.returncode == 0, ended.stdout
