"""How much a study moves on Spark, by Spark's own event log. Usage: python -m benchmarks.traffic

Each study runs twice, the second time with four times the people in the same occupations.
"""

import json
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from . import exports, shapes
from .measure import COMMANDS, measure, settings


@dataclass(frozen=True)
class Traffic:
    shuffles: list[int]
    """The bytes that each shuffle wrote."""
    to_driver: int
    """The bytes of all tasks' results."""

    @classmethod
    def of(cls, event_log: Path) -> "Traffic":
        written = Counter[int]()
        to_driver = 0
        for event in map(json.loads, event_log.open()):
            if event["Event"] == "SparkListenerTaskEnd" and "Task Metrics" in event:
                metrics = event["Task Metrics"]
                written[event["Stage ID"]] += metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"]
                to_driver += metrics["Result Size"]
        return cls([size for _, size in sorted(written.items()) if size], to_driver)


def traffic(folder: Path, config: Path, **values: object) -> Traffic:
    logs = Path(tempfile.mkdtemp(dir=folder))
    log_settings = {"enabled": "true", "dir": logs, "compress": "false", "rolling.enabled": "false"}
    options = [part for key, value in log_settings.items() for part in ("--conf", f"spark.eventLog.{key}={value}")]
    lake = tempfile.mkdtemp(dir=folder)
    measure([*COMMANDS["spark"], *options, "run", "--config", config, "--lake", lake, *settings(**values)])
    [event_log] = (file for file in logs.iterdir() if not file.name.startswith("."))
    return Traffic.of(event_log)


def generated(folder: Path, people: int) -> Traffic:
    """The paper's methods on the applicants of `benchmarks.shapes`."""
    config = shapes.generated(folder / str(people), people, **shapes.LOPSIDED).config
    return traffic(folder, config, **shapes.PAPER)


def export(folder: Path, people: int) -> Traffic:
    """All that makes rows move: a second file of attributes, dates, people who apply again, categories and lists."""
    rows = pa.Table.from_pandas(exports.export(1, people, families=4), preserve_index=False)
    source = exports.SOURCE | {"kind": "table", "features": list(exports.SOUND[:-1])}
    source |= {"path": str(folder / "export.parquet"), "sensitive_path": str(folder / "attributes.parquet")}
    pq.write_table(rows.drop_columns(source["sensitive"]), source["path"])
    pq.write_table(rows.select([source["id"], *source["sensitive"]]), source["sensitive_path"])
    (folder / "export.yaml").write_text(yaml.dump({"dataset": "export", "source": source}))
    return traffic(folder, folder / "export.yaml", methods="[scorecard, random]")


def compare(name: str, people: int, few: Traffic, many: Traffic) -> None:
    print(f"{name}: {people:,} and {4 * people:,} applications")
    for count, measured in ((people, few), (4 * people, many)):
        sizes = ", ".join(f"{size / 1e6:.2f}" for size in measured.shuffles)
        print(f"  {len(measured.shuffles)} shuffles, {sum(measured.shuffles) / count:.0f} bytes a row. In MB: {sizes}")
    growth = many.to_driver / few.to_driver - 1
    print(f"  to the driver: {few.to_driver / 1e6:.2f} and {many.to_driver / 1e6:.2f} MB, {growth:+.0%}", flush=True)


if __name__ == "__main__":
    for study, people in ((generated, 250_000), (export, 50_000)):
        with tempfile.TemporaryDirectory() as scratch:
            compare(study.__name__, people, study(Path(scratch), people), study(Path(scratch), 4 * people))
