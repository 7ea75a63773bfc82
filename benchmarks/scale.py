"""Whole jobs beside their floors and peers. Usage: python -m benchmarks.scale [CASE ...]

The cases xing and bios need FAIRRANK_DATA. ENGINES=embedded leaves the other engine out.
"""

import csv
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import fairrank
from fairrank.engines.spark.jars import delta_jars, spark_home
from fairrank.lake.sql import Queries

from . import exports
from .measure import COMMANDS, ENGINES, HEAP, ROOT, Cost, measure
from .shapes import FEATURES, LOPSIDED, PAPER, SOURCE, generated
from .timed_jobs import run_cases, score, study

PAIRS = 3
"""The machine's speed drifts, so a job is timed this often, each time beside a floor of its own."""
XING_PROFILES = 2237
RANKS_A_PERSON = 35
"""If everyone were held out: seven methods in five splits."""


def xing(folder: Path) -> None:
    """The paper's study, and the two commands of `make demo`, against the floor of the first."""
    data = Path(os.environ["FAIRRANK_DATA"], "xing")
    rounds = []
    for number in range(PAIRS):
        lakes = {name: folder / f"{name}{number}" for name in (*ENGINES, "demo")}
        seconds = {name: study(lakes[name], ROOT / "conf/xing.yaml", name, source__path=data).wall for name in ENGINES}
        report = [*COMMANDS["embedded"], "report", "--lake", lakes["demo"], "--out", folder / "report.html"]
        seconds["demo"] = study(lakes["demo"], ROOT / "conf/demo.yaml", "embedded").wall + measure(report).wall
        share = _ranks_in(lakes[ENGINES[0]]) / (XING_PROFILES * RANKS_A_PERSON)
        rounds.append(seconds | {"floor": _floor(folder, "xing", data, share, methods=7, splits=5).wall})
    _print_medians("XING", rounds)


def million(folder: Path) -> None:
    """The paper's methods, and `score` with one of them."""
    past = generated(folder / "past", 1_000_000, **LOPSIDED)
    rounds = []
    for number in range(PAIRS):
        lakes = {engine: folder / f"{engine}{number}" for engine in ENGINES}
        seconds = {engine: study(lake, past.config, engine, **PAPER).wall for engine, lake in lakes.items()}
        share = _ranks_in(lakes[ENGINES[0]]) / (1_000_000 * RANKS_A_PERSON)
        rounds.append(seconds | {"floor": _floor(folder, "parquet", past.data, share, methods=7, splits=5).wall})
    _print_medians("Study of 1,000,000", rounds)
    for people, data in ((500, generated(folder / "new", 500, occupations=2).data), (1_000_000, past.data)):
        seconds = {engine: score(lake, data, "lfr", engine).wall for engine, lake in lakes.items()}
        _print_medians(f"score of {people:,}", [seconds | {"floor": _floor(folder, "parquet", data, 1, 1, 1).wall}])


def defaults(folder: Path) -> None:
    """An employer's nine default methods, each fitted to every occupation, against the paper's seven."""
    configs = {
        "1,000,000 generated": generated(folder / "narrow", 1_000_000, **LOPSIDED).config,
        "An export of 200,000": _export(folder, 200_000, exports.SOUND[:-1]),
    }
    for name, config in configs.items():
        paper, default = (study(Path(tempfile.mkdtemp(dir=folder)), config, "embedded", **keys) for keys in (PAPER, {}))
        print(f"{name}: {default.wall / paper.wall:.2f} times\n  paper: {paper}\n  default: {default}", flush=True)


def ranking(folder: Path) -> None:
    """`Model.rank` on a million rows in memory, beside LightGBM. Each figure is the best of five calls in turn."""
    from lightgbm import LGBMRanker

    rows = pd.read_parquet(generated(folder, 1_000_000, **LOPSIDED).data)
    past = rows[::10]
    methods = ["original", "scorecard"]
    models = fairrank.study(past, **SOURCE, features=FEATURES, methods=methods, splits={"count": 1}, quiet=True)
    pool_sizes = past.groupby("pool", sort=False).size()
    peer = LGBMRanker(n_estimators=100, verbose=-1).fit(past[FEATURES], past.hired, group=pool_sizes)
    calls = {"LightGBM": partial(peer.predict, rows[FEATURES])}
    calls |= {method: partial(models.model(method).rank, rows) for method in methods}
    best = dict.fromkeys(calls, np.inf)
    for _ in range(5):
        for name, call in calls.items():
            started = time.monotonic()
            result = call()
            best[name] = min(best[name], time.monotonic() - started)
            del result
    for name, seconds in best.items():
        print(f"{name}: {seconds:.2f} s, {best['LightGBM'] / seconds:.2f} times as fast as LightGBM", flush=True)


def text(folder: Path) -> None:
    """A million applications of a generated export, with their résumés."""
    config = _export(folder, 1_000_000, exports.SOUND)
    for engine in ENGINES:
        print(f"{engine}: {study(folder / engine, config, engine, methods='[scorecard, random]')}", flush=True)


def bios(folder: Path) -> None:
    """The sample repeated to the true size, and the vectors padded to the size of GoogleNews."""
    data = Path(os.environ["FAIRRANK_DATA"])
    rows = [row for file in sorted((data / "bios").iterdir()) for row in csv.DictReader(file.open(newline=""))]
    professors, others = ([row for row in rows if (row["Profession"] == "professor") == flag] for flag in (True, False))
    with (folder / "bios.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, ["Bio", "Profession", "Gender"], extrasaction="ignore")
        writer.writeheader()
        for group, size in ((professors, 118_076), (others, 396_189 - 118_076)):
            writer.writerows(group[i % len(group)] for i in range(size))
    header, _, records = (data / "vectors/googlenews-subset.bin").read_bytes().partition(b"\n")
    with (folder / "vectors.bin").open("wb") as stream:
        stream.write(b"3000000 300\n" + records)
        vector = np.ones(300, "<f4").tobytes()
        stream.writelines(b"PAD%d %s" % (i, vector) for i in range(3_000_000 - int(header.split()[0])))
    paths = {"source__path": folder / "bios.csv", "source__vectors": folder / "vectors.bin"}
    print("396,189 rows and 3.6 GB of vectors:", study(folder / "lake", ROOT / "conf/bios.yaml", "embedded", **paths))


def _export(folder: Path, applications: int, features: tuple[str, ...]) -> Path:
    """Writes a generated export as Parquet, and returns its configuration."""
    data = folder / "export"
    data.mkdir()
    for number, block in enumerate(exports.blocks(1, applications)):
        block.to_parquet(data / f"{number}.parquet")
    source = exports.SOURCE | {"kind": "table", "path": str(data), "features": list(features)}
    config = folder / "export.yaml"
    config.write_text(yaml.dump({"dataset": "export", "source": source}))
    return config


def _ranks_in(lake: Path) -> int:
    return Queries(str(lake)).rows("SELECT row_counts['rankings'] AS n FROM runs WHERE job = 'rank'")[0]["n"]


def _floor(folder: Path, form: str, data: Path, share: float, methods: int, splits: int) -> Cost:
    output = tempfile.mkdtemp(dir=folder)
    environment = ["env", f"PYSPARK_PYTHON={sys.executable}", f"SPARK_HOME={spark_home()}", "SPARK_LOCAL_IP=127.0.0.1"]
    submit = [spark_home() / "bin/spark-submit", *HEAP, "--jars", ",".join(map(str, delta_jars({})))]
    return measure([*environment, *submit, ROOT / "benchmarks/floor.py", form, data, output, share, methods, splits])


def _print_medians(title: str, rounds: list[dict[str, float]]) -> None:
    seconds = pd.DataFrame(rounds)
    ratios = seconds.div(seconds.floor, axis=0)
    print(title)
    for name in seconds:
        print(f"  {name}: {seconds[name].median():.1f} s, {ratios[name].median():.2f} times the floor", flush=True)


if __name__ == "__main__":
    with_real_data = (xing, bios) if "FAIRRANK_DATA" in os.environ else ()
    run_cases(million, defaults, ranking, text, *with_real_data)
