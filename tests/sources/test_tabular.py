"""Files as people save them give the clean file's rows, or a message."""

import base64
import csv
import gzip
import io
import json
import os
import zipfile
import zlib
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairrank.config.options import FileOptions
from fairrank.errors import InputError
from fairrank.sources.tabular import Wanted, as_text, evidence, header_key, limits, read_file, respell, settle

CLEAN = "id,job,score\n007,Café,1.5\n7,Nurse,2\n"
ROWS = [("007", "Café", "1.5"), ("7", "Nurse", "2")]


def read(data, text=("id", "job"), values=("score",), **options):
    data = data.encode() if isinstance(data, str) else data
    wanted = Wanted(text, values, ["id"])
    options = FileOptions(**options)
    tables = list(read_file("pool", data, wanted, options))
    readings = settle([record for table in tables for record in evidence(table, wanted)], options)
    rows = []
    for table in (respell(table, readings) for table in tables):
        columns = [table["row_number"], table["problem"], *map(as_text, table["cells"].flatten())]
        rows += zip(*(column.to_pylist() for column in columns), strict=True)
    return rows


@pytest.fixture(params=["row by row", "in blocks"])
def both_parsers(request, monkeypatch):
    """Arrow takes over only below the rows that are searched for a header."""
    if request.param == "in blocks":
        monkeypatch.setattr("fairrank.sources.tabular.delimited.SEARCHED_ROWS", 1)


def cells(data, *columns, **options):
    """Each row's cells, or its problem."""
    return [row[1] or row[2:] for row in read(data, *columns, **options)]


def workbook(edit=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def archive(parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return stream.getvalue()


def rewritten(data, old, new, **added):
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        return archive({part: book.read(part).replace(old, new) for part in book.namelist()} | added)


def ods(rows, attributes=""):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell {attributes} office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    content = f'<office:document-content><table:table table:name="a">{body}</table:table></office:document-content>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return archive({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


HEADER = ["id", "job", "score"]
SHEET = [HEADER, ["007", "Café", 1.5], [7, "Nurse", 2]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in SHEET[1:]]
# SHEET, as xlwt writes it.
XLS = (
    "eNrtWE1oE0EU/maSbZPQpklNhVYIoWDV2kPEg17a9QftyVC9KCpo0kSoLYls9aAHrdYcBcGT4qXQi5eqF3/Qg948CC16EAQh0ZN4Eix4aLO+eTtb"
    "09pDA1pU5lvmzZs38+2+zLx52dm52Xhl6mFXFSswgABqbhhNdTZBJew3YqB+11WqX4eouAb/FMIhWsgmC89aXzerNVTrXYXEg+BLksBHKidxDplS"
    "sZBaR+xjH7JC+dBPUuAuWaLoZK/aWQ6z3MDyPo98znIPW26w7KexFXEcs3amd7eO4mOym/uiUPd9zJz3bNmBDrxSUXzlpvDGWtjrjGTH/s6OZLAF"
    "06B1GywUC052rIIELeA05t0U8M3fqS9Sxr6+dgGyf19ub17FfksGgQm4pznAy5Rc5wLeAmcXkOa9qApF5kieOs6WchYwPlxyCtRKp3cRe3/2zGcy"
    "Zi4444WIys+8n2PL9nMrx3kLyTzaWI9ztMcoYy/c+/rmUG7IPsWWCc7hXqbfrJyDi6uKQeQo9wSWZC8ztrO8xnfdxHoXywTFKNU9Qx1aOTjJY65z"
    "bw89Zyfjrb2lTt9KevnL4SfJ8id7G+kzg9VLiZl39hS6aXLyxFfXJPpEn7hzW+Gp7ddCZ4UPLDt/yRAhGdO+u/rvrA2LiLAaZ+m11OyIpZbUc6XY"
    "YhW2YHZAjxfMVvN2WaqWYp+QHluuYKsRktlJzfZWxtJsyWzlw4BsxyM1lDLbT0RgYGBgYGBgYGBg0CiEd77gN1j13mrpM0Oz/q6zSKVmPpP8tziC"
    "El3n6WB6AEWqHVxsKH42whL+vcQaOf73QoWj9HQHo8ixH6MNxy+d+UT971kzMfb7tlCjz6814ucffv4PXk7I+w=="
)
SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , ").replace("é", "e\u0301\xa0\u200b"),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "title": "Applicants; 2024\nid,export 4\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "rows end with a separator": "id,job,score\n007,Café,1.5,\n7,Nurse,2,\n",
    "header ends with a separator": CLEAN.replace("score", "score,"),
    "pasted exports": 'ID,Job,Score\n007,Café,1.5\n\ufeff"score",id,job\n2,7,Nurse\n',
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(notes=[["Read me"]], data=SHEET),
    "zip": archive({"export/": "", "export/pool.csv": CLEAN, "__MACOSX/._pool.csv": "x"}),
    "zipped xlsx": archive({"pool.xlsx": workbook(data=SHEET)}),
    "ods": ods(SHEET),
    "xls": zlib.decompress(base64.b64decode(XLS)),
    "a last line of nothing": CLEAN + '"" ,,',
    "a header of two rows": CLEAN.replace("id,job,score", "id,job,Results\n,,score"),
    "json envelope": json.dumps({"count": 2, "data": RECORDS}),
    "indented json envelope": json.dumps({"result": {"items": RECORDS, "links": [{"a": 1}]}}, indent=2),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=2),
    "json objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_rows(form):
    assert cells(SAME[form]) == ROWS


@pytest.mark.parametrize("data", ["", "\n \n", "\ufeff", "id,job,score", "[]", workbook(a=[]), workbook(a=[HEADER])])
def test_no_rows(data):
    assert read(data) == []


def test_row_numbers_are_the_editors():
    assert [row[0] for row in read('Title\n\nid,job,score\n1,"a\r\nb",1\n\n2,c,2\n')] == [4, 7]
    assert [row[0] for row in read(workbook(a=[[], [], *([None, *row] for row in SHEET)]))] == [4, 5]
    assert [row[0] for row in read(json.dumps(RECORDS, indent=2))] == [2, 7]


def test_ragged_rows_are_kept_as_problems(both_parsers):
    assert read("id,job,score\n1,a,3,5\n2,b\n3,c,\n4,d,3,\n")[:4] == [
        (2, "more cells than the header", None, None, None),
        (3, "fewer cells than the header", None, None, None),
        (4, None, "3", "c", None),
        (5, "more cells than the header", None, None, None),
    ]


@pytest.mark.parametrize("later", ["c", '"c"'])
def test_an_unclosed_quote_costs_only_its_row(later, both_parsers):
    rows = read(f'id,job,score\n1,"a,1\n2,b,2\n3,{later},3\n')
    assert [row[:3] for row in rows] == [(2, "a quote that is not closed", None), (3, None, "2"), (4, None, "3")]


def test_totals_are_no_applicant(both_parsers):
    assert cells(CLEAN + "Total,,3.5\n") == [*ROWS, "a row of totals"]
    footer = [*ROWS, "a row of totals", "a footer under the totals"]
    assert cells(CLEAN + "Total,,3.5\nExported by,HR,\n") == footer
    assert cells(workbook(a=[*SHEET, ["Grand total:", None, 3.5], [], ["Confidential"]])) == footer
    assert cells(CLEAN + "Subtotal,,3.5\n8,Cook,1\n")[2:] == ["a row of totals", ("8", "Cook", "1")]
    assert cells(CLEAN + "8,Total,\n")[-1] == ("8", "Total", None)


def test_text_has_no_missing_markers(both_parsers):
    assert cells("id,job,score\nNA,None,None\n-, ,NA\n") == [("NA", "None", "None"), ("-", None, None)]


@pytest.mark.parametrize("job", ["Senior nurse\nSkills: triage, ICU, wound care, EHR", "a,1,x\n2,b,2,y\n3,c", "C:\\"])
def test_valid_quoting_wins_over_a_repair(job, both_parsers):
    assert cells(f'id,job,score,note\n1,"{job}",5,x\n9,Cook,6,y\n') == [("1", job, "5"), ("9", "Cook", "6")]


def test_rows_between_stray_quotes_are_counted(both_parsers):
    rows = read('id,job,score\n1,"a,1\n2,b,2\n3,c,5"\n4,d,4\n')
    assert [(row[0], bool(row[1])) for row in rows] == [(2, True), (3, True), (4, True), (5, False)]


@pytest.mark.parametrize(
    ("typed", "job"),
    [
        (r'"Nurse \"ICU\""', 'Nurse "ICU"'),
        (r'"5\", nails"', '5", nails'),
        (' "a, b"', "a, b"),
        ('"Big" Joe', "Big Joe"),
        ('5" nails', '5" nails'),
    ],
)
def test_other_quoting(typed, job, both_parsers):
    assert cells(f'id,job,score\n1,{typed},5\n2,"b",6\n') == [("1", job, "5"), ("2", "b", "6")]


def test_undoubled_quotes_are_a_problem(both_parsers):
    assert cells('id,job,score\n1,"Nurse "ICU"",5\n') == ["a quote that is not closed"]


def test_a_later_header_is_read_by_name(both_parsers):
    data = "id,job,test,years,note\n1,a,90,2,x\nid,job,years,test,notes\n2,b,3,80,y\n"
    assert cells(data, ["id"], ["test", "years"]) == [("1", "90", "2"), ("2", "80", "3")]
    with pytest.raises(InputError, match="row 3: no column 'test'"):
        read(data.replace("test,notes", "result,notes"), ["id"], ["test", "years"])


def test_a_cell_may_hold_its_columns_name():
    assert cells("id,sql,java\nA,sql,java\n", ["id"], ["sql", "java"]) == [("A", "sql", "java")]


def test_a_second_header_row_is_no_applicant():
    assert cells("id,job,score,Contact,\n,,,mail,phone\n1,a,2,x,y\n") == ["a second row of the header", ("1", "a", "2")]

    def merge(book):
        for span in "A1:A2", "B1:B2", "C1:C2", "D1:E1":
            book["a"].merge_cells(span)

    assert cells(workbook(merge, a=[[*HEADER, "Contact"], [None] * 3 + ["mail", "phone"], *SHEET[1:]])) == ROWS


@pytest.mark.parametrize(
    ("encoding", "jobs"),
    [
        ("cp1251", ["Врач", "Медсестра"]),
        ("cp1250", ["Pielęgniarka", "Księgowy", "mężczyzna"]),
        ("cp1252", ["Ingénieur système", "männlich"]),
        ("cp932", ["看護師として病院で働いています", "営業の仕事をしています"]),
    ],
)
def test_code_pages(encoding, jobs, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 2000)
    data = ("id,job,score\n" + "1,a,2\n" * 500 + "".join(f"1,{job},2\n" for job in jobs)).encode(encoding)
    assert [row[1] for row in cells(data)[500:]] == jobs
    assert cells(data, encoding=encoding) == cells(data)


@pytest.mark.parametrize(("encoding", "job"), [("cp1252", "é"), ("cp1250", "Građevinar"), ("cp1254", "Şoför")])
def test_a_doubtful_code_page_is_refused(encoding, job):
    data = f"id,job,score\n0,a,0\n0,{job},0\n".encode(encoding)
    with pytest.raises(InputError, match=r"row 3: .*source\.encoding"):
        read(data)
    assert cells(data, encoding=encoding)[1][1] == job


@pytest.mark.parametrize("strays", [1, 9])
def test_mixed_encodings_are_refused_with_the_line(strays):
    data = "id,job,score\n1,männlich,2\n".encode() + "2,Café,3\n".encode("cp1252") * strays
    with pytest.raises(InputError, match=rf"row {3 if strays == 1 else 2}: .*source\.encoding"):
        read(data)


def test_a_skipped_sheet_is_named(capsys):
    assert cells(SAME["xlsx"]) == ROWS
    assert "'notes'" in capsys.readouterr().err


def test_formulas_count_only_where_they_are_read():
    assert cells(workbook(a=[HEADER, [1, "a", None]], sums=[["x"], [1, 2, "=1+1"]])) == [("1", "a", None)]
    assert cells(rewritten(ZERO_FORMULA, b'fullCalcOnLoad="1"', b"")) == [("1", "secret", "0")]


def test_durations_are_hours():
    rows = [HEADER, [1, "a", timedelta(hours=37, minutes=30)], [2, "a", time(8, 15)], [3, "a", 20]]
    assert [row[2] for row in cells(workbook(a=rows))] == ["37.5", "8.25", "20"]


def test_a_repeated_long_text_is_refused_before_it_is_copied():
    strings = {"xl/sharedStrings.xml": f"<sst><si><t>{'x' * 320_000}</t></si></sst>"}
    cell = b'<c r="D2" t="s"><v>0</v></c>'
    with pytest.raises(InputError, match="size of the text"):
        read(rewritten(workbook(a=SHEET), b"</row>", cell * 1000 + b"</row>", **strings))


def test_header_key():
    assert header_key("\ufeff  Anne\u0301e\xa0 DE\nnaissance ") == header_key("année de naissance")


def test_stored_numbers_are_never_ambiguous():
    for data in workbook(a=[HEADER, [1, "a", 1.234]]), '{"id": 1, "job": "a", "score": 1.234}':
        assert cells(data, decimal=",") == [("1", "a", "1.234")]


def test_workbook_types():
    rows = [HEADER, [1, True, date(2024, 1, 2)], [2.5, "a", datetime(2024, 1, 2, 3, 4)], [3, "b", "#DIV/0!"]]
    assert cells(workbook(a=rows)) == [
        ("1", "true", "2024-01-02T00:00:00"),
        ("2.5", "a", "2024-01-02T03:04:00"),
        ("3", "b", None),
    ]


def test_a_merged_cell_counts_in_each_row():
    data = workbook(lambda book: book["a"].merge_cells("B2:B3"), a=[*SHEET, [8, None, 1]])
    assert [row[1] for row in cells(data)] == ["Café", "Café", None]


def test_a_named_sheet():
    assert cells(workbook(old=[HEADER, [1, "a", 1]], New=SHEET), sheet="new") == ROWS


def test_json_keeps_digits_and_reaches_into_objects():
    data = '{"ID": 9007199254740993, "a": {"b": true}}\n{"id": 2, "a.b": NaN}\n{"id": 3}\n'
    assert cells(data, ["id"], ["a.b"]) == [("9007199254740993", "true"), ("2", None), ("3", None)]


@pytest.mark.parametrize(
    "line", ['{"id": 1', "[1]", '{"id": [1]}', '{"id": 1, "id": 2}', '{"id": "\\ud800"}', '{"a":' * 5000], ids=range(6)
)
def test_a_broken_json_line_is_a_problem(line):
    first, broken, last = read(f'{{"id": 1}}\n{line}\n{{"id": 3}}', ["id"], [])
    assert (first, last) == ((1, None, "1"), (3, None, "3"))
    assert broken[1] and broken[2] is None


FORMULA = workbook(a=[HEADER, [1, "secret", "=1+1"]])
ZERO_FORMULA = rewritten(rewritten(FORMULA, b"<v />", b"<v></v>"), b"<v></v>", b"<v>0</v>")
REFUSED = {
    "row 3, column 'id': a spreadsheet has damaged": "id,job,score\n1,a,1\n" + "1.23457E+15,secret,2\n" * 10,
    "'Jan', 'Feb'": workbook(Jan=SHEET, Feb=[["id", "job", "test score"], [1, "secret", 2]]),
    "no stored result": ZERO_FORMULA,
    "several lists": json.dumps({"secret": RECORDS, "b": RECORDS}),
    "merged downwards": ods(SHEET, 'table:number-rows-spanned="2"'),
    "did you mean 'scores'": "id,job,scores\n1,secret,2\n",
    "none of the first 100 rows": "1,secret,2\n2,job,secret score\n",
    "'score' more than once": "id,job,score,Score\n1,secret,2,3\n",
    "no column 'score'": '{"id": 1, "job": "secret"}',
    "array is not closed": '[{"id": 1, "job": "secret", "score": 1},',
    "row 2: the record is not valid JSON": '[\n{"id": secret}]',
    "cut short": gzip.compress(CLEAN.encode())[:-9],
    "has a password": b"\xd0\xcf\x11\xe0secret",
    "source.encoding": bytes(range(256)),
    "holds 2 files": archive({"secret.csv": CLEAN, "b.csv": CLEAN}),
    "is damaged": workbook(a=SHEET)[:-40],
    "source.sheet": workbook(a=SHEET, b=SHEET),
    "row 2, column 'id': a spreadsheet": workbook(a=[HEADER, [9007199254740993, "secret", 1]]),
    "row 2, column 'score': a formula": workbook(a=[HEADER, [1, "secret", "=1+1"]]),
    "number of cells": workbook(lambda book: book["a"].cell(2000, 16000, "secret"), a=SHEET[:1]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause_and_no_value(cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(REFUSED[cause])
    assert str(caught.value).startswith("pool") and "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("limit", "form"),
    [("WORKBOOK_BYTES", "xlsx"), ("JSON_DOCUMENT_BYTES", "json array"), ("LINE_BYTES", "json envelope")],
)
def test_size_limits(limit, form, monkeypatch):
    monkeypatch.setattr(limits, limit, 50)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 40)
    with pytest.raises(InputError, match="above the limit of 50"):
        read(SAME[form])


def test_the_last_table_settles_the_first(tmp_path):
    (path := tmp_path / "pool").write_text("id;score\n" + "1;1.234\n" * 120_000 + "2;0,5\n")
    assert max(map(len, read_file("pool", path, Wanted(["id"], []), FileOptions()))) <= 100_000
    assert [row[1] for row in cells(path, ["id"], ["score"])] == ["1234"] * 120_000 + ["0.5"]


LINES = ["1,a,2", '2,"b\nc,d",3', "", ",,", "3,c", '4,"d,5', "Total,,9", "score,id,job", '5, "é",6', '6,5" x,7', "x,,"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from(LINES[:2] * 5 + LINES), max_size=25), st.integers(70, 200), st.sampled_from(["\n", "\r\n"])
)
def test_blocks_and_parsers_make_no_difference(lines, size, end):
    data = "\n".join(["id,job,score", "0,a,1", *lines]).replace("\n", end)
    expected = read(data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fairrank.sources.tabular.delimited.SEARCHED_ROWS", 1)
        patch.setattr(limits, "BLOCK_BYTES", size)
        assert read(data) == expected


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.text("ab é€,;|\"'\n", max_size=8), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_written_text_is_read_back(jobs, separator, encoding):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([HEADER, *([n, job, n] for n, job in enumerate(jobs))])
    expected = [(str(n), job.strip() or None, str(n)) for n, job in enumerate(jobs)]
    assert cells(stream.getvalue().encode(encoding)) == expected


def real(path):
    if not (folder := os.environ.get("FAIRRANK_DATA")):
        pytest.skip("FAIRRANK_DATA does not name the folder of real data")
    return (Path(folder) / path).read_bytes()


def test_law_school_is_the_same_in_both_formats():
    columns = ["region_first", "race", "sex"], ["LSAT", "UGPA", "ZFYA", "sander_index"]
    rows = read(real("pools/law_data.csv"), *columns)
    assert len(rows) == 21_791
    assert rows == read(real("pools/law_data.csv.xlsx"), *columns)


@pytest.mark.parametrize(
    ("path", "text", "values", "count"),
    [
        ("pools/ricci.csv", ["Position", "Race"], ["Oral", "Written", "Combine"], 118),
        ("pools/IT Salary Survey EU  2020.csv", ["Position"], ["Timestamp", "Years_of_experience_in_Germany"], 1253),
        ("bios/BIOS_train.csv", ["Bio", "Profession", "Gender"], [], 10_000),
    ],
)
def test_real_files_lose_no_row(path, text, values, count):
    assert [row[1] for row in read(real(path), text, values)] == [None] * count


def test_an_empty_encoding_is_guessed_like_none():
    assert cells(CLEAN.replace("é", "e"), encoding="") == [("007", "Cafe", "1.5"), ("7", "Nurse", "2")]
