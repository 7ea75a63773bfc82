"""A small lake for the report's tests, written without Spark."""

import json
from collections import defaultdict
from datetime import UTC, datetime

import pyarrow as pa
from deltalake import write_deltalake

from fairrank.columns import records
from fairrank.lake.sql import Queries
from fairrank.lake.tables import FORMAT_KEY, tables
from fairrank.methods import spell_out
from fairrank.steps.evaluate.compare import averages
from fairrank.steps.impact import impact_ratios

SECRET = "applicant-secret"
METHODS = ("original", "cif_rank", "fair_p50", "auto", "random")
BOTH = "sex × age"


def write(folder, rows, run_id="study"):
    for name, table_rows in rows.items():
        if table_rows:
            schema = tables()[name].schema_of()
            schema = schema.set(0, schema.field(0).with_metadata({FORMAT_KEY: "2"}))
            table = pa.Table.from_pylist(table_rows, schema)
            run_ids = pa.array([record.get("run_id", run_id) for record in table_rows])
            write_deltalake(folder / name, table.set_column(0, schema.field(0), run_ids), mode="append")
    return Queries(str(folder))


def job(name, config=None, day=1, **more):
    ended = datetime(2027, 1, day, tzinfo=UTC)
    row = {"job": name, "status": "succeeded", "dataset": "hiring", "attribute": "sex", "finished_at": ended}
    return row | {"config": json.dumps(config or {})} | more


def change(method, metric, delta, verdict, **more):
    attribute = None if metric == "ndcg" else "sex"
    row = {"method": method, "metric": metric, "k": 10, "attribute": attribute, "verdict": verdict, "occupations": 2}
    counts = {"improved": 2, "harmed": 0, "control_improved": 1, "control_harmed": 1}
    return row | counts | {"delta": delta, "low": delta - 0.01, "high": delta + 0.01} | more


def ratios(subject, occupation, counts, attribute="sex", k=10):
    key = {"subject": subject, "k": k, "occupation": occupation, "attribute": attribute}
    sums = [
        {"group_name": group}
        | dict.fromkeys(("applicants", "mm", "people"), applicants)
        | dict.fromkeys(("selected", "my", "yy"), selected)
        for group, (applicants, selected) in counts.items()
    ]
    table = impact_ratios(
        pa.Table.from_pylist([row | {"subject": 0, "attribute": "a", "occupation": "o"} for row in sums]), [key]
    )
    return [row | key for row in table.to_pylist()]


def add_people(rows, pool, rerank):
    """Fifty people, of whom the twenty with the lowest scores are protected."""
    for number in range(50):
        person = pool | {"candidate_id": f"{SECRET}-{number}"}
        rows["rankings"].append(person | {"rank": number + 1, "rerank": rerank})
        features = {"features_before": [0.5, number / 50], "features_after": [0.5, number / 100]}
        scores = {"score_before": number / 50, "score_after": 0.5, "protected": number < 20}
        rows["training_examples"].append(person | features | scores | {"part": "ranker", "split": 0})


def study(occupations=("nurse", "welder"), methods=METHODS, ks=(10,), share=0.1, auc=0.8, collapsed=()):
    """Rows by table. Only the first two occupations have people."""
    rows = defaultdict(list)
    means = []
    config = {"k": ks, "protected": {}, "methods": [spell_out(method, {}) for method in methods]}
    written = {"quarantine": 3, "rankings": 1, "training_examples": 1, "model_states": 1}
    rows["runs"] = [job("validate", row_counts=written), job("evaluate", config)]
    rows["quarantine"] = [
        {"candidate_id": f"{SECRET}-{i}", "source_file": f"{SECRET}.csv", "reason": "the score is missing"}
        for i in range(3)
    ]
    for method in methods:
        rows["impact_ratios"] += ratios(method, None, {"f": (500, 20), "m": (500, 80)})
        rows["impact_ratios"] += ratios(method, None, {f"group {i}": (99, 9 + i) for i in range(16)}, BOTH)
        for k in ks if method != "original" else ():
            rows["comparisons"] += [
                change(method, "ndcg", -0.02, "worse", k=k),
                change(method, "parity_gap", -0.05, "better", k=k),
                change(method, "parity_gap", 0.001, "inconclusive", k=k, attribute=BOTH),
            ]
    flagged = ratios(None, None, {"f": (50, 1), "m": (50, 20)})
    for place, occupation in enumerate(occupations):
        whole = {"occupation": occupation, "split": 0}
        sizes = {"attribute": "sex", "group_name": "f", "protected": True, "train_rows": 9999 - place, "test_rows": 0}
        rows["group_sizes"] += [whole | sizes, whole | sizes | {"split": 1}]
        state = json.dumps({"scaler": {"columns": {"values": ["years", "$grade$"]}}})
        fit = {"part": "preprocessor", "method": "original", "status": "fitted", "state": state}
        rows["model_states"].append(whole | fit)
        rows["models"].append(whole | fit | {"group_auc": auc, "group_auc_margin": 0.05})
        effect = {"group_name": "f", "reference_group": "m", "direct_effect": -2, "total_effect": -4, "score_range": 20}
        rows["causal_effects"] += [
            whole | effect | {"method": "cif_rank", "mediator": name, "indirect_effect": -1} for name in ("a", "b")
        ]
        choice = {"method": "auto", "chosen": "offset", "reason": "narrows the gap", "gap_before": -0.2}
        rows["choices"] += [
            whole
            | choice
            | {"budget": budget, "applied": budget == 0.05, "gap_after": after, "expected_cost": budget / 2}
            for budget, after in ((0.01, -0.15), (0.05, -0.05))
        ]
        for method in methods:
            held = {"occupation": occupation, "split": 1, "method": method, "pool": "p"}
            in_top = share if method == "original" or share is None else 0.2
            in_pool = None if share is None else 0.3
            values = {"ndcg": 0.9, "protected_share": in_top, "protected_pool_share": in_pool, "parity_gap": share}
            means += [{"method": method, "occupation": occupation, "k": k, "people": 50} | values for k in ks]
            rows["impact_ratios"] += [row | {"subject": method, "occupation": occupation} for row in flagged]
            if place < 2:
                add_people(rows, held, rerank=("idle", "unmet")[place])
    rows["averages"] = averages(records(means), collapsed).to_pylist()
    return rows
