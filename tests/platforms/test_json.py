"""What a scheduler reads: one JSON object, and no SystemExit on success."""

import json
import sys

import pytest

from fairrank.jobs.cli import app as cli
from tests.commands import fairrank


def test_success_returns_and_prints_the_rows(hiring, monkeypatch, capsys):
    query = "SELECT count(*) AS people, 'nan'::double AS share FROM scores"
    monkeypatch.setattr(sys, "argv", ["fairrank", "--json", "sql", "--lake", str(hiring.folder / "lake"), query])
    cli.main()
    result = json.loads(capsys.readouterr().out)
    assert (result["command"], result["status"], result["exit_code"], result["error"]) == ("sql", "succeeded", 0, None)
    assert result["rows"] == [{"people": 480, "share": None}]


@pytest.mark.parametrize(
    ("more", "code", "words"),
    [
        (["--no-such"], 2, "--no-such"),
        (["--set", "seed=x"], 2, "seed"),
        (["--set", "source.path=gone.csv"], 3, "gone.csv: no such file"),
    ],
)
def test_a_failure_is_one_object_too(hiring, tmp_path, more, code, words):
    result = json.loads(fairrank(*hiring.audit(tmp_path), *more, "--json", code=code).out)
    assert (result["command"], result["status"], result["exit_code"]) == ("audit", "failed", code)
    assert words in result["error"]
