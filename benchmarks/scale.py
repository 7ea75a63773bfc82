"""Whole jobs beside their floors. Usage: python -m benchmarks.scale [CASE ...]

The cases xing and bios need FAIRRANK_DATA.
"""

import csv
import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

import fairrank
from fairrank.config.sources import DemoSource
from fairrank.engines.spark.jars import delta_jars, spark_home
from fairrank.lake.sql import Queries
from fairrank.methods import DEFAULT_METHODS
from fairrank.sources import demo

from . import exports
from .measure import ROOT, SUBMIT, Cost, measure, settings

PAIRS = 3
HEAP = ("--master", "local[*]", "--driver-memory", "4g")
ENGINES = {"embedded": [sys.executable, "-P", "-m", "fairrank.jobs"], "spark": [SUBMIT, *HEAP]}
LOPSIDED = {"occupations": 200, "zipf": 1.3}
"""The largest occupation has about a third of the rows."""
FEATURES = ["test_score", "experience", "education", "writing_style"]
SOURCE = {"kind": "table", "id": "id", "occupation": "occupation", "pool": "pool", "score": "score"}
SOURCE |= {"features": FEATURES, "sensitive": ["gender"]}
PAPER = {"methods": f"[{', '.join(DEFAULT_METHODS)}]", "ranker__per_occupation": "false"}
"""The paper's seven methods, with its one network for all occupations."""


def xing(folder: Path) -> None:
    data = Path(os.environ["FAIRRANK_DATA"], "xing")
    costs = {engine: _study(folder, engine, ROOT / "conf/xing.yaml", engine, source__path=data) for engine in ENGINES}
    _ratios("XING study", costs, _floor(folder, "xing", data, _ranked(folder, "spark") / (2237 * 35), 7, 5))


def million(folder: Path) -> None:
    """The paper's methods. The machine's speed drifts, so each study is timed beside a floor of its own."""
    data = generated(folder, 1_000_000, **LOPSIDED)
    ratios: dict[str, list[float]] = {engine: [] for engine in ENGINES}
    for _ in range(PAIRS):
        costs = {}
        for engine in ENGINES:
            shutil.rmtree(folder / engine, ignore_errors=True)
            costs[engine] = _study(folder, engine, folder / "table.yaml", engine, source__path=data, **PAPER)
        floor = _floor(folder, "parquet", data, _ranked(folder, "spark") / 35e6, 7, 5)
        _ratios("Study of 1,000,000", costs, floor)
        for engine, cost in costs.items():
            ratios[engine].append(cost.wall / floor.wall)
    for engine in ENGINES:
        print(f"Median of {PAIRS} pairs, {engine}: {np.median(ratios[engine]):.2f} times the floor", flush=True)
    for people, path in ((500, generated(folder, 500, occupations=2)), (1_000_000, data)):
        costs = {engine: _score(folder, engine, path, "lfr", engine) for engine in ENGINES}
        _ratios(f"score of {people:,}", costs, _floor(folder, "parquet", path, 1, 1, 1))


def defaults(folder: Path) -> None:
    """All nine default methods, each fitted to every occupation."""
    data = generated(folder, 1_000_000, **LOPSIDED)
    print(
        "Study of 1,000,000, default methods:",
        _study(folder, "s", folder / "table.yaml", "embedded", source__path=data),
    )


def ranking(folder: Path) -> None:
    """In memory beside LightGBM, and through `score` with and without reasons."""
    from lightgbm import LGBMRanker

    data = generated(folder, 1_000_000, **LOPSIDED)
    rows = pq.read_table(data).to_pandas()
    past = rows[::10]
    keys = {"methods": ["original", "scorecard"], "splits": {"count": 1}, "quiet": True}
    study = fairrank.study(past, **SOURCE, **keys, lake=folder / "s", run_id="s")
    peer = LGBMRanker(n_estimators=100, verbose=-1).fit(
        past[FEATURES], past.hired, group=past.groupby("pool", sort=False).size()
    )
    calls = {"LightGBM's predict": lambda: peer.predict(rows[FEATURES])}
    calls |= {f"{name}.rank": partial(study.model(name).rank, rows) for name in keys["methods"]}
    for name, call in calls.items():
        times = []
        for _ in range(3):
            started = time.monotonic()
            call()
            times.append(time.monotonic() - started)
        print(f"{name}, 1,000,000 rows in memory: {min(times):.2f} s", flush=True)
    for method in keys["methods"]:
        print(f"score of 1,000,000 by {method}:", _score(folder, "s", data, method, "embedded"), flush=True)


def text(folder: Path) -> None:
    """A million applications of a generated export, without and with their résumés."""
    data = folder / "export"
    data.mkdir()
    for number, block in enumerate(exports.blocks(1, 1_000_000)):
        block.to_parquet(data / f"{number}.parquet")
    for engine in os.environ.get("ENGINES", " ".join(ENGINES)).split():
        for features in (exports.SOUND[:-1], exports.SOUND):
            source = exports.SOURCE | {"kind": "table", "path": str(data), "features": list(features)}
            (folder / "export.yaml").write_text(yaml.dump({"dataset": "export", "source": source}))
            cost = _study(
                folder, f"{engine}{len(features)}", folder / "export.yaml", engine, methods="[scorecard, random]"
            )
            print(
                f"1,000,000 applications, {engine}, {'with' if 'Resume' in features else 'without'} résumés: {cost}",
                flush=True,
            )


def ten_million(folder: Path) -> None:
    """All nine default methods on Spark, beside the same for a million."""
    costs = []
    for people in (1_000_000, 10_000_000):
        data = generated(folder, people, **LOPSIDED)
        costs.append(_study(folder, f"s{people}", folder / "table.yaml", "spark", source__path=data))
        print(f"{people:,} on Spark, default methods: {costs[-1]}", flush=True)
    print(f"Ten times the people take {costs[1].wall / costs[0].wall:.1f} times as long")


def one_pool(folder: Path) -> None:
    data = generated(folder, 1_000_000, occupations=1, pool_size=1_000_000)
    print(
        "1,000,000 in one pool:", _study(folder, "pool", folder / "table.yaml", "embedded", source__path=data, **PAPER)
    )


def many_occupations(folder: Path) -> None:
    data = generated(folder, 1_000_000, occupations=20_000)
    cost = _study(folder, "many", folder / "table.yaml", "embedded", source__path=data, splits__count=1, **PAPER)
    print("20,000 occupations of 50, one split:", cost)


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
    print(
        "BIOS, 396,189 rows and 3.6 GB of vectors:",
        _study(folder, "bios", ROOT / "conf/bios.yaml", "embedded", **paths),
    )


def generated(folder: Path, applicants: int, **shape: float) -> Path:
    """Demo applicants as Parquet, so that the study and its floor read the same files."""
    source = DemoSource.model_validate({"applicants": applicants, **shape})
    path = Path(tempfile.mkdtemp(dir=folder))
    blocks = range(-(-applicants // demo.BLOCK))
    for start in blocks[::5]:
        table = pa.concat_tables(pa.table(demo.block(source, number)) for number in blocks[start : start + 5])
        pq.write_table(table, path / f"{start}.parquet")
    (folder / "table.yaml").write_text(yaml.dump({"dataset": "demo", "source": SOURCE}))
    return path


def _study(folder: Path, name: str, config: Path, engine: str, **values: object) -> Cost:
    return measure(
        [*ENGINES[engine], "run", "--config", config, "--lake", folder / name, "--run-id", name, *settings(**values)]
    )


def _score(folder: Path, study: str, data: Path, method: str, engine: str) -> Cost:
    scoring = ["--model-run", study, "--method", method, "--input", data, "--run-id", f"score{time.monotonic_ns()}"]
    return measure([*ENGINES[engine], "score", "--lake", folder / study, *scoring])


def _ranked(folder: Path, name: str) -> int:
    return Queries(str(folder / name)).rows("SELECT row_counts['rankings'] AS n FROM runs WHERE job = 'rank'")[0]["n"]


def _floor(folder: Path, form: str, data: Path, share: float, methods: int, splits: int) -> Cost:
    output = tempfile.mkdtemp(dir=folder)
    environment = ["env", f"PYSPARK_PYTHON={sys.executable}", f"SPARK_HOME={spark_home()}", "SPARK_LOCAL_IP=127.0.0.1"]
    submit = [spark_home() / "bin/spark-submit", *HEAP, "--jars", ",".join(map(str, delta_jars({})))]
    return measure([*environment, *submit, ROOT / "benchmarks/floor.py", form, data, output, share, methods, splits])


def _ratios(name: str, costs: dict[str, Cost], floor: Cost) -> None:
    print(f"{name}\n  floor: {floor}")
    for engine, cost in costs.items():
        print(f"  {engine}: {cost}; {cost.wall / floor.wall:.2f} times the floor", flush=True)


CASES = {
    case.__name__: case
    for case in (xing, million, defaults, ranking, text, ten_million, one_pool, many_occupations, bios)
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        if case in ("xing", "bios") and "FAIRRANK_DATA" not in os.environ:
            print(f"{case}: skipped, because FAIRRANK_DATA is not set")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            CASES[case](Path(scratch))
