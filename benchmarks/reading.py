"""The reader's time as a multiple of pyarrow.csv's, on one thread each, and its peak memory.

Run `python -m benchmarks.reading`, or with `--memory` for a 2 GB CSV, two workbooks and a JSON document.
"""

import argparse
import io
import multiprocessing
import os
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fairrank.config.options import FileOptions
from fairrank.errors import InputError
from fairrank.sources.tabular import Wanted, evidence, read_file, read_table, respell, settle

from .measure import peak_bytes, timed

ROWS = 400_000
LARGE_CSV_BYTES = 2 * 10**9
OPTIONS = FileOptions()


class Export(NamedTuple):
    """A CSV file, and the columns to read from it."""

    content: bytes
    wanted: Wanted


def exports(seed: int) -> dict[str, Export]:
    """Generates CSV files in the spellings that real exports have, each under the name by which it is printed."""
    rng = np.random.default_rng(seed)

    def numbers(form: str, low: float, high: float) -> list[str]:
        return [form.format(value) for value in rng.uniform(low, high, ROWS)]

    def dates(form: str) -> list[str]:
        moments = rng.integers(10**9, 17 * 10**8, ROWS).astype("datetime64[s]").tolist()
        return [f"{moment:{form}}" for moment in moments]

    def with_gaps(cells: list[str]) -> list[str]:
        return np.where(rng.random(ROWS) < 0.05, "NA", cells).tolist()

    def export(**columns: list[str]) -> Export:
        ids = (f"A{number:07}" for number in range(ROWS))
        jobs = rng.choice(["Nurse", "Data analyst", "Driver", "Sales manager"], ROWS).tolist()
        rows = zip(ids, jobs, *columns.values(), strict=True)
        lines = [",".join(["id", "job", *columns]), *map(",".join, rows), ""]
        return Export("\n".join(lines).encode(), Wanted(["id", "job"], list(columns), ["id"]))

    usual = {"test": numbers("{:.1f}", 0, 100), "years": numbers("{:.0f}", 0, 40), "score": numbers("{:.4f}", 0, 5)}
    words = ["care", "triage", "team", "led,", "years", "of", "Python", "sales", "2019"]
    texts = ['"' + " ".join(rng.choice(words, 40)) + '"' for _ in range(1000)]
    plain = export(**usual)
    all_quoted = b'"' + plain.content.replace(b",", b'","').replace(b"\n", b'"\r\n"').removesuffix(b'"')
    return {
        "plain": plain,
        "plain, full precision": export(**{name: numbers("{}", -3, 3) for name in "abcd"}),
        "plain, with NA": export(**{name: with_gaps(cells) for name, cells in usual.items()}),
        "plain, all quoted, CRLF": Export(all_quoted, plain.wanted),
        "free text": export(**usual, summary=[texts[index] for index in rng.integers(0, len(texts), ROWS)]),
        "currencies and dates": export(**usual, pay=numbers('"${:,.2f}"', 500, 2e5), applied=dates("%m/%d/%Y")),
        "euros and written dates": export(pay=numbers('"{:,.0f} €"', 500, 2e5), applied=dates("%d %b %Y %H:%M")),
        "a ragged row in 1,000": Export(plain.content.replace(b"000,", b"000,,"), plain.wanted),
    }


def interpret(tables: list[pa.Table], wanted: Wanted) -> list[pa.Table]:
    """Settles how each column spells its numbers and dates, and parses them."""
    readings = settle([record for table in tables for record in evidence(table, wanted)], OPTIONS)
    return [respell(table, readings) for table in tables]


def read_with_fairrank(export: Export) -> list[pa.Table]:
    return interpret(list(read_file("export", export.content, export.wanted, OPTIONS)), export.wanted)


def read_with_arrow(export: Export) -> pa.Table:
    parsing = csv.ParseOptions(invalid_row_handler=lambda row: "skip")
    return csv.read_csv(pa.BufferReader(export.content), csv.ReadOptions(use_threads=False), parsing)


def least_seconds(work: Callable[..., object], *arguments: object) -> float:
    """Returns the least CPU time of three calls."""
    return min(timed(work, *arguments).seconds for _ in range(3))


def print_cost_of_reading(path: Path, wanted: Wanted) -> None:
    """Makes both passes over a file, as a job does, and prints the time and this process's peak memory."""
    started = time.monotonic()
    try:
        first_pass = read_file(path.name, path, wanted, OPTIONS)
        readings = settle([record for table in first_pass for record in evidence(table, wanted)], OPTIONS)
        second_pass = read_file(path.name, path, wanted, OPTIONS)
        row_count = sum(len(respell(table, readings)) for table in second_pass)
        outcome = f"{row_count:,} rows"
    except InputError:
        outcome = "refused"
    seconds = time.monotonic() - started
    peak_mb = peak_bytes(os.getpid()) / 1e6
    print(f"{path.name}, {path.stat().st_size / 1e6:,.1f} MB: {outcome}, {seconds:.1f} s, peak {peak_mb:.0f} MB")


def write_repeating_workbook(path: Path, rows: int) -> None:
    """Writes a small workbook in which every row shares one text of 32,000 characters, in a column not wanted."""
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["id", "job", "score", "notes"])
    for number in range(rows):
        book.active.append([number, "Nurse", number % 97, "NOTE"])
    saved = io.BytesIO()
    book.save(saved)
    inline_note = b't="inlineStr"><is><t>NOTE</t></is>'
    first_shared_text = b't="s"><v>0</v>'
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for part in set(source.namelist()) - {"xl/sharedStrings.xml"}:
            target.writestr(part, source.read(part).replace(inline_note, first_shared_text))
        target.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 32_000}</t></si></sst>")


def print_memory(export: Export) -> None:
    """Writes four demanding files, and reads each in a process of its own. The CSV repeats the export's rows."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        header, body = export.content.split(b"\n", 1)
        repeats = LARGE_CSV_BYTES // len(body) + 1
        with (folder / "large.csv").open("wb") as file:
            file.write(header + b"\n")
            file.writelines([body] * repeats)
        write_repeating_workbook(folder / "repeating.xlsx", 60_000)
        write_repeating_workbook(folder / "within-limit.xlsx", 13_000)
        records = (f'{{"id": {number}, "job": "Nurse", "score": {number % 97}.5}}' for number in range(1_400_000))
        (folder / "wrapped.json").write_text('{"data": [\n' + ",\n".join(records) + "]}")
        for path in sorted(folder.iterdir()):
            wanted = export.wanted if path.suffix == ".csv" else Wanted(["id", "job"], ["score"], ["id"])
            child = multiprocessing.get_context("spawn").Process(target=print_cost_of_reading, args=(path, wanted))
            child.start()
            child.join()


def print_speed(seed: int) -> None:
    """Prints how quickly each kind of CSV is read, and then a table that is in memory already."""
    for name, export in exports(seed).items():
        arrow_seconds = least_seconds(read_with_arrow, export)
        seconds = least_seconds(read_with_fairrank, export)
        print(
            f"{name}: {seconds / arrow_seconds:.1f} times pyarrow.csv, {len(export.content) / seconds / 1e6:.0f} MB/s"
        )
    rng = np.random.default_rng(seed)
    wanted = Wanted(["id"], list("abcde"), ["id"])
    ids = [f"A{number}" for number in range(10**6)]
    table = pa.table({"id": ids} | {name: rng.random(len(ids)) for name in "abcde"})
    seconds = least_seconds(lambda: interpret([read_table("table", table, wanted)], wanted))
    print(f"a table of 1,000,000 ids and 5 floats: {seconds * 1000:.0f} ms", flush=True)


def main() -> None:
    """Runs the measurement that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--memory", action="store_true")
    arguments = parser.parse_args()
    pa.set_cpu_count(1)
    if arguments.memory:
        print_memory(exports(arguments.seed)["currencies and dates"])
    else:
        print_speed(arguments.seed)


if __name__ == "__main__":
    main()
