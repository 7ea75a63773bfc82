"""Writes a generated export and its configuration, to try the guide on. Usage: python -m benchmarks.example FOLDER"""

import sys
from pathlib import Path

import yaml

from . import exports

SEED = 0
NEW_APPLICANTS = 500


def write(folder: Path, applications: int = 12_000) -> None:
    """Writes applications.csv and new.csv, without the merit that a real export lacks, and hiring.yaml."""
    folder.mkdir(parents=True, exist_ok=True)
    exports.export(SEED, applications).drop(columns="merit").to_csv(folder / "applications.csv", index=False)
    exports.new_applicants(SEED, NEW_APPLICANTS).drop(columns="merit").to_csv(folder / "new.csv", index=False)
    source = {"kind": "table", "path": "applications.csv"} | exports.SOURCE
    config = {"dataset": "hiring", "source": source, "methods": ["original", "scorecard", "auto", "random"]}
    (folder / "hiring.yaml").write_text(yaml.dump(config, sort_keys=False, default_flow_style=None))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
