"""The driver learns the same of an input, in as many rows, however many pieces it comes in."""

import numpy as np
import pyarrow as pa

from fairrank.columns import packed, stacked, with_columns
from fairrank.config.sources import TableSource
from fairrank.steps.intake import tally
from fairrank.steps.intake.profile import profile
from fairrank.trained import Conventions

SOURCE = TableSource(
    path="a.csv", id="id", occupation="job", pool="req", score="y", date="date", features=["years"], sensitive=["sex"]
)


def raw_rows(count=2000):
    rng = np.random.default_rng(0)
    number = np.arange(count)
    cells = {
        "id": number,
        "job": rng.choice(["Nurse", "nurse", "Welder"], count),
        "req": number // 10,
        "y": rng.normal(size=count).round(3),
        "date": np.where(number % 300 == 7, "soon", "2026-01-05"),
        "years": np.where(number % 300 == 0, 999, rng.integers(40, size=count)),
        "sex": np.select([number % 500 == 1, number % 400 == 2], ["four people", "five people"], "female"),
    }
    texts = {name: pa.array(column.astype(str)) for name, column in cells.items()}
    rows = pa.table({"candidate_id": texts["id"], "row_number": number + 2, "cells": packed(texts, count)})
    return with_columns(rows, source_file="a.csv")


def merged_tallies(rows, pieces):
    """Merges the last piece first, and then each result again with one more piece."""
    merged = {}
    for part in reversed(np.array_split(np.arange(len(rows)), pieces)):
        for name, table in tally.tally(rows.take(part), SOURCE, {}).items():
            if len(table):
                merged[name] = tally.MERGES[name](stacked([table, merged.get(name, table[:0])]))
    return {name: merged[name].to_pylist() if name in merged else [] for name in tally.MERGES}


def test_the_profile_and_the_size_of_the_tallies_do_not_depend_on_the_pieces():
    whole = merged_tallies(raw_rows(), pieces=1)
    cut = merged_tallies(raw_rows(), pieces=20)
    assert {name: len(rows) for name, rows in cut.items()} == {name: len(rows) for name, rows in whole.items()}
    assert cut["unreadable"] == [{"column": "date", "rows": 7, "source_file": "a.csv", "row_number": 9}]

    cut_profile = profile(cut, SOURCE, {}, Conventions())
    assert cut_profile == profile(whole, SOURCE, {}, Conventions())
    assert cut_profile.rare == {"sex": ["four people"]}
    assert 999 in cut_profile.codes["years"]
