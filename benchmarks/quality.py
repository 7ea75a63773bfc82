"""The runs behind docs/results.md. Usage: python -m benchmarks.quality LAKE [RUN ...]

Finished runs in LAKE are only printed again. All but the demo's need FAIRRANK_DATA.
"""

import os
import shlex
import sys

from fairrank.jobs.cli.app import app

from .measure import ROOT, settings

DATA = os.environ.get("FAIRRANK_DATA", "")
BLIND = "[original, random, scorecard, auto]"
# Seeds 0 to 19 were used in development, and these were not.
SEEDS = (101, 102, 103)

RUNS = {
    "xing": ("xing", settings(source__path=f"{DATA}/xing")),
    "bios": (
        "bios",
        settings(source__path=f"{DATA}/bios", source__vectors=f"{DATA}/vectors/googlenews-subset.bin"),
    ),
    "law": ("law_non_white", settings(source__path=f"{DATA}/pools/law_data.csv")),
    **{f"demo{seed}": ("demo", settings(source__seed=seed, seed=seed, methods=BLIND)) for seed in SEEDS},
}
QUERIES = (
    "SELECT run_id, method, occupations, gap_closed, ndcg_kept, widened FROM gap_closure ORDER BY ALL",
    """SELECT run_id, method, metric, delta, low, high, verdict, improved, harmed FROM verdicts
       WHERE occupation IS NULL AND NOT regexp_matches(run_id, '\\d') ORDER BY run_id, metric, method""",
    "SELECT run_id, method, ndcg, protected_share, protected_pool_share, ynn, consistency FROM summary ORDER BY ALL",
    "SELECT run_id, method, lowest_ratio, low, high, excluded FROM standings ORDER BY ALL",
    "SELECT run_id, method, more_of_group, more_of_best, reason FROM recommendations ORDER BY ALL",
)

if __name__ == "__main__":
    lake, *chosen = sys.argv[1:]
    for run_id in chosen or RUNS:
        config, changes = RUNS[run_id]
        command = ["run", "--config", str(ROOT / f"conf/{config}.yaml"), "--lake", lake, "--run-id", run_id, *changes]
        print("fairrank", shlex.join(command), flush=True)
        app(command, standalone_mode=False)
    for query in QUERIES:
        app(["sql", "--lake", lake, query], standalone_mode=False)
