"""The runs behind docs/results.md. Usage: python -m benchmarks.quality LAKE [RUN ...]

Finished runs in LAKE are only printed again. All but the demo's need FAIRRANK_DATA.
"""

import os
import shlex
import sys

from fairrank.jobs.cli import app

from fairrank.methods import DEFAULT_METHODS

from .measure import ROOT, settings

DATA = os.environ.get("FAIRRANK_DATA", "")
PAPER = f"[{', '.join(DEFAULT_METHODS)}, auto]"
BUDGETS = [f"{{name: auto_{percent}, ranker: {{kind: auto, budget: {percent / 100}}}}}" for percent in (2, 10)]
# Seeds 0 to 19 were used in development, and these were not.
SEEDS = (101, 102, 103)

RUNS = {
    "xing": ("xing", settings(source__path=f"{DATA}/xing", methods=PAPER)),
    "bios": (
        "bios",
        settings(source__path=f"{DATA}/bios", source__vectors=f"{DATA}/vectors/googlenews-subset.bin", methods=PAPER),
    ),
    "law": (
        "law_non_white",
        settings(
            source__path=f"{DATA}/pools/law_data.csv",
            methods=f"[original, cif_rank, lfr, ifair, random, exposure, quantile_repair, auto, {', '.join(BUDGETS)}]",
        ),
    ),
    **{
        f"{name}{seed}": (
            "demo",
            settings(source__bias=bias, source__seed=seed, seed=seed, methods="[original, random, auto]"),
        )
        for name, bias in (("planted", 1), ("unbiased", 0))
        for seed in SEEDS
    },
}
QUERIES = (
    "SELECT run_id, method, occupations, gap_closed, ndcg_kept, widened FROM gap_closure ORDER BY ALL",
    """SELECT run_id, method, metric, delta, low, high, verdict, improved, harmed FROM verdicts
       WHERE occupation IS NULL AND NOT regexp_matches(run_id, '\\d') ORDER BY run_id, metric, method""",
    """SELECT run_id, count(*) AS fits, count(*) FILTER (chosen = 'original') AS left_alone,
         count(DISTINCT occupation) FILTER (chosen <> 'original') AS occupations_ever_changed, histogram(chosen)
       FROM choices WHERE applied AND split > 0 AND method = 'auto' GROUP BY 1 ORDER BY 1""",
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
