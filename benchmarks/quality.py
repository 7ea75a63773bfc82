"""The runs behind docs/results.md. Usage: python -m benchmarks.quality LAKE [RUN ...]

Finished runs in LAKE are only printed again. All but the demo's need FAIRRANK_DATA.
"""

import os
import shlex
import sys
from typing import NamedTuple

from fairrank.jobs.cli.app import app

from .measure import ROOT, settings

DATA = os.environ.get("FAIRRANK_DATA", "")
WORD_VECTORS = f"{DATA}/vectors/googlenews-subset.bin"
BLIND_METHODS = "[original, random, scorecard, auto]"
# Seeds 0 to 19 were used in development, and these were not.
SEEDS = (101, 102, 103)


class Study(NamedTuple):
    config: str
    """The name of a file in conf/."""
    options: list[str]


RUNS = {
    "xing": Study("xing", settings(source__path=f"{DATA}/xing")),
    "bios": Study("bios", settings(source__path=f"{DATA}/bios", source__vectors=WORD_VECTORS)),
    "law": Study("law_non_white", settings(source__path=f"{DATA}/pools/law_data.csv")),
    **{f"demo{seed}": Study("demo", settings(source__seed=seed, seed=seed, methods=BLIND_METHODS)) for seed in SEEDS},
}
QUERIES = (
    "SELECT run_id, method, occupations, gap_closed, ndcg_kept, widened FROM gap_closure ORDER BY ALL",
    """SELECT run_id, method, metric, delta, low, high, verdict, improved, harmed FROM verdicts
       WHERE occupation IS NULL AND NOT regexp_matches(run_id, '\\d') ORDER BY run_id, metric, method""",
    "SELECT run_id, method, ndcg, protected_share, protected_pool_share, ynn, consistency FROM summary ORDER BY ALL",
    "SELECT run_id, method, lowest_ratio, low, high, excluded FROM standings ORDER BY ALL",
    "SELECT run_id, method, more_of_group, more_of_best, reason FROM recommendations ORDER BY ALL",
)


def main(lake: str, *run_ids: str) -> None:
    """Runs the studies that are named, or else all, and prints their figures."""
    for run_id in run_ids or RUNS:
        study = RUNS[run_id]
        config = str(ROOT / f"conf/{study.config}.yaml")
        command = ["run", "--config", config, "--lake", lake, "--run-id", run_id, *study.options]
        print("fairrank", shlex.join(command), flush=True)
        app(command, standalone_mode=False)
    for query in QUERIES:
        app(["sql", "--lake", lake, query], standalone_mode=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
