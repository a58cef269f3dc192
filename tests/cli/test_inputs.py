import json

import pytest
from click.testing import CliRunner

from similitude.cli.main import cli


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.txt").write_text("name\ncat\ndog\n")
    (tmp_path / "trials.csv").write_text("y_true,y_pred\n0,0\n0,1\n1,1\n")
    rows = [f"{who},{pair},{value}\n" for who in "xyz" for pair, value in (("a,b", 1), ("a,c", 2), ("b,c", 7))]
    (tmp_path / "rated.csv").write_text("rater,first,second,value\n" + "".join(rows))


@pytest.mark.parametrize(("name", "message"), [("nmes.txt", "no file 'nmes.txt'"), ("names.txt", "may be a heading")])
def test_a_file_of_labels(name, message):
    result = CliRunner().invoke(cli, f"describe trials.csv --as confusions --labels {name}")
    assert result.exit_code == 2
    assert message in result.output


def test_without_and_reverse():
    result = CliRunner().invoke(cli, "describe rated.csv --as similarities --without x --without z --reverse y --json")
    described = json.loads(result.output)
    assert described["subjects"] == ["y"]
    assert "Reversed the ratings of 'y', on a scale of 1 to 7." in described["notes"]
