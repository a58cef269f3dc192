"""Calling the command line inside the test's own process."""

from click.testing import CliRunner

from similitude.cli.main import cli


def run(words, code=0):
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result
