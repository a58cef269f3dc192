import re

import numpy as np
import pandas as pd
import pytest
from command_line import run
from matplotlib.image import imread

import similitude as sim
from similitude.core.summary import extreme_cells

FIT = "--example digits --model all-or-none"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    return tmp_path


def test_a_table_is_written_as_the_json_that_is_printed(folder):
    (folder / "heard.csv").write_text(",a,b,c\na,50,20,5\nb,5,50,20\nc,20,5,50\n")
    sim.write(sim.cycle_condition(sim.Confusions.read("heard.csv")), "t.json")
    assert (folder / "t.json").read_text() == run(
        "cycle-condition heard.csv --as confusions --rows stimulus --json"
    ).stdout


def test_a_wide_square_is_shown_as_its_extreme_cells():
    counts = np.random.default_rng(0).poisson(5, (40, 40)) + 100 * np.eye(40)
    counts[3, 7] = 90
    sim.Confusions(counts, labels=[f"class{k}" for k in range(40)]).write("wide.csv")
    text = run("adjusted-residuals wide.csv --as confusions --model all-or-none --write all.csv").stdout
    assert "--write" in text and max(map(len, text.splitlines())) <= 100
    assert re.match(r"class3 +class7 +\d", text.splitlines()[2])
    assert pd.read_csv("all.csv", index_col=0).shape == (40, 40)
    assert "extreme" not in run(f"adjusted-residuals {FIT}").stdout


def test_a_symmetric_square_lists_each_pair_once():
    table = pd.DataFrame([[np.nan, 1, -3], [1, np.nan, 2], [-3, 2, np.nan]], list("abc"), list("abc"))
    assert extreme_cells(table).to_numpy().tolist() == [["a", "c", -3], ["b", "c", 2], ["a", "b", 1]]


def test_a_wrong_name_costs_only_its_own_file(folder):
    assert "bias" in run(f"fit {FIT} --write t.tex --table wrong --plot a.svg --report a.html", code=2).stderr
    run(f"fit {FIT} --write t.html --plot b.svg --figure wrong --export b.nwk", code=2)
    assert {path.name for path in folder.iterdir()} == {"a.svg", "a.html", "t.html"}


def test_a_figure_has_the_width_asked_for():
    run(f"fit {FIT} --plot a.png --figure bias --width 3.4")
    assert imread("a.png").shape[1] == pytest.approx(3.4 * 300, abs=2)
    assert "--plot" in run(f"fit {FIT} --width 3.4", code=2).stderr
