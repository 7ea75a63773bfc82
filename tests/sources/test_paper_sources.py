import gzip
import io
import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest

from fairrank.config.sources import BiosSource
from fairrank.errors import InputError
from fairrank.sources import bios, bios_files, word_vectors, xing

SOURCE = BiosSource(path="x", vectors="x")
TEXT = "She teaches yoga in Zürich."


def test_xing_features_match_the_authors_except_where_their_reader_is_at_fault(real_data, authors_values):
    published = pd.read_csv(authors_values / "xing/authors_features.csv")
    same = 0
    for name, rows in published.groupby("file"):
        entries = json.loads((real_data / "xing" / name).read_bytes())["profiles"]
        for row in rows.itertuples():
            entry = entries[row.position - 1]
            if xing.features(entry) == (row.edu_months, row.work_months, row.hits):
                same += 1
                continue
            person = entry["profile"][0]
            spans = [job.get("jobDates") for job in person["jobs"]]
            spans += [course.get("eduDuration") for course in entry.get("education", [])]
            within_a_year = any(span and len(span) == 11 and span[:4] == span[-4:] for span in spans)
            assert None in spans or within_a_year or "currJobDescr" not in person
    assert (len(published), same) == (2237, 1984)


@pytest.mark.parametrize(
    ("span", "months"),
    [("03/2013 - 01/2017", 47), ("2010 - 2010", 6), ("2010 - 2011", 12), ("bis heute", 3), (None, 3)],
)
def test_xing_spans(span, months):
    assert xing.months(span) == months


@pytest.mark.parametrize(
    ("content", "message"),
    [(b'{\n"category": ', "q.json, line 2"), (b"[]", "an object with"), (b"[" * 99_999, "nested")],
    ids=range(3),
)
def test_a_broken_xing_file_is_named(content, message):
    with pytest.raises(InputError, match=message):
        list(xing.parse("q.json", content))


def parquet(**columns):
    return pd.DataFrame(columns).to_parquet()


@pytest.mark.parametrize(
    "content",
    [
        pickle.dumps(
            [{"raw": "Intro. " + TEXT, "start_pos": 7, "title": "yoga_teacher", "gender": "F", "name": ("a", "", "b")}]
        ),
        pickle.dumps([{"hard_text": TEXT, "p": "yoga_teacher", "g": "f"}]),
        parquet(hard_text=[TEXT], profession=[27], gender=[1]),
        f",Bio,Profession,Gender\n0,{TEXT},yoga_teacher,F\n".encode(),
        f"sex;text;title\r\nfemale;{TEXT};Yoga Teacher\r\n".encode("cp1252"),
    ],
    ids=["microsoft", "ravfogel", "parquet", "csv", "other csv"],
)
def test_every_form_of_bios_gives_the_same_row(content):
    [[row]] = [batch["rows"].to_pylist() for batch in bios_files.parse("f", content, SOURCE)]
    title, gender, text = row["cells"].values()
    assert (row["problem"], title, gender[0].lower(), text) == (None, "yoga_teacher", "f", TEXT)


def test_a_pickle_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match="plain dicts"):
        list(bios_files.parse("f.pkl", pickle.dumps([Payload()]), SOURCE))
    assert not (tmp_path / "ran").exists()


def test_bios_features_and_score_by_hand():
    words = bios.clean("She is a Yoga teacher, and her yoga #1!")
    assert words == ["she", "yoga", "teacher", "her", "yoga"]
    assert bios.features("yoga_teacher", words) == (3, 25, 5)
    vectors = {"yoga": np.array([2.0, 0]), "she": np.array([0, 3.0])}
    assert bios.vector_of_title("dj", {}, vectors) is None
    assert bios.likeness(bios.vector_of_title("dj", {"dj": "yoga"}, vectors), words, vectors) == pytest.approx(0.8)
    assert bios.likeness(vectors["yoga"], ["unheard"], vectors) is None


def vector_file(form):
    vectors = {f"w{i}": np.random.default_rng(i).normal(size=8).astype("<f4") for i in range(300)}
    stream = io.BytesIO(b"300 8\n")
    stream.seek(0, 2)
    for word, vector in vectors.items():
        numbers = " ".join(map(str, vector)).encode() if form == "text" else vector.tobytes()
        stream.write(word.encode() + b" " + numbers + (b"" if form == "bare" else b"\n"))
    return vectors, stream.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", ["text", "binary", "bare"])
def test_only_the_wanted_vectors_are_loaded(tmp_path, monkeypatch, form, pack):
    monkeypatch.setattr(word_vectors, "BLOCK", 100)
    vectors, content = vector_file(form)
    (tmp_path / "v").write_bytes(pack(content))
    loaded = word_vectors.load_vectors(str(tmp_path / "v"), {"w0", "w299", "absent"})
    assert {word: list(vector) for word, vector in loaded.items()} == {
        word: list(vectors[word]) for word in ("w0", "w299")
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [(vector_file("binary")[1][:-50], "cut short"), (b"the 0.1 0.2\n", "line 1"), (b"2 2\na 1 2\nw0 1 x\n", "word 2")],
    ids=range(3),
)
def test_a_broken_vector_file_is_named(tmp_path, content, message):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(InputError, match=message):
        word_vectors.load_vectors(str(tmp_path / "v"), {"w0"})
