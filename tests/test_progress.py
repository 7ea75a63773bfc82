"""What long work shows of itself."""

import io
import re
import sys
import time
from contextlib import redirect_stderr

import pyarrow as pa
import pytest

from fairrank import progress
from fairrank.columns import with_columns
from fairrank.pipeline.startup import Startup


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def impatient(monkeypatch):
    for name in ("SECONDS_BEFORE_BAR", "SECONDS_BETWEEN_DRAWINGS", "SECONDS_BETWEEN_LINES"):
        monkeypatch.setattr(progress, name, 0.02)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)


def shown_on(stream):
    """Works on a step that is a quarter done, until that has been shown."""
    deadline = time.monotonic() + 10
    with redirect_stderr(stream), progress.showing("train"), progress.step(lambda: 0.25):
        while "left" not in stream.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        progress.say("a remark")
    return stream.getvalue()


def test_a_terminal_gets_a_bar_that_gives_way_to_remarks_and_leaves_nothing(impatient):
    shown = shown_on(Terminal())
    assert re.search(r"\rtrain \|\S{5} {15}\| 00:\d\d so far, 25% of this step, about 00:\d\d left", shown)
    assert re.search(r"\r +\ra remark\n", shown)
    assert re.search(r"\r +\r$", shown)


def test_a_notebook_gets_the_bar_too(impatient, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    assert "\rtrain |" in shown_on(io.StringIO())


def test_a_log_gets_plain_lines(impatient):
    shown = shown_on(io.StringIO())
    assert re.search(r"^  train: 00:\d\d so far, 25% of this step, about 00:\d\d left$", shown, re.MULTILINE)
    assert "\r" not in shown


def test_quiet_work_shows_nothing(impatient):
    with redirect_stderr(Terminal()) as stream, progress.silenced(True), progress.showing("train"):
        time.sleep(0.1)
    assert stream.getvalue() == ""


def test_quick_work_shows_nothing():
    with redirect_stderr(Terminal()) as stream, progress.showing("train"):
        pass
    assert stream.getvalue() == ""


def test_both_engines_say_how_far_a_step_has_come(impatient, engine, capsys):
    def slow(rows):
        time.sleep(0.4)
        return {}

    with Startup(engine).inputs(False) as inputs, progress.showing("rank"):
        rows = inputs.engine.hold(pa.table({"number": range(6)}))
        inputs.engine.apply(slow, heavy=True, rows=rows.by(lambda rows: with_columns(rows, bucket=rows["number"])))
    shares = {int(share) for share in re.findall(r"(\d+)% of this step", capsys.readouterr().err)}
    assert any(0 < share < 100 for share in shares)
