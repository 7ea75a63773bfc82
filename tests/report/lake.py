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
    """Appends `rows`, which are given by table, to the lake in `folder`, and opens it for queries."""
    for name, table_rows in rows.items():
        if table_rows:
            schema = tables()[name].schema_of()
            schema = schema.set(0, schema.field(0).with_metadata({FORMAT_KEY: "2"}))
            table = pa.Table.from_pylist(table_rows, schema)
            run_ids = pa.array([record.get("run_id", run_id) for record in table_rows])
            write_deltalake(folder / name, table.set_column(0, schema.field(0), run_ids), mode="append")
    return Queries(str(folder))


def job(name, config=None, day=1, **more):
    """A row of `runs`."""
    ended = datetime(2027, 1, day, tzinfo=UTC)
    row = {"job": name, "status": "succeeded", "dataset": "hiring", "attribute": "sex", "finished_at": ended}
    return row | {"config": json.dumps(config or {})} | more


def change(method, metric, delta, verdict, **more):
    """An overall row of `comparisons`."""
    attribute = None if metric == "ndcg" else "sex"
    row = {"method": method, "metric": metric, "k": 10, "attribute": attribute, "verdict": verdict, "occupations": 2}
    counts = {"improved": 2, "harmed": 0, "control_improved": 1, "control_harmed": 1}
    return row | counts | {"delta": delta, "low": delta - 0.01, "high": delta + 0.01} | more


def ratios(subject, occupation, counts, attribute="sex", k=10):
    """Rows of `impact_ratios`. `counts` has each group's applicants and selected, and everyone applied once."""
    key = {"subject": subject, "k": k, "occupation": occupation, "attribute": attribute}
    sums = []
    for group, (applicants, selected) in counts.items():
        row = {"subject": 0, "attribute": "a", "occupation": "o", "group_name": group}
        row |= dict.fromkeys(("applicants", "applications_squared", "people"), applicants)
        row |= dict.fromkeys(("selected", "applications_by_selections", "selections_squared"), selected)
        sums.append(row)
    return [row | key for row in impact_ratios(pa.Table.from_pylist(sums), [key]).to_pylist()]


def add_people(rows, pool, rerank):
    """Adds a pool of fifty people, of whom the twenty with the lowest scores are protected."""
    for number in range(50):
        person = pool | {"candidate_id": f"{SECRET}-{number}"}
        rows["rankings"].append(person | {"rank": number + 1, "rerank": rerank})
        features = {"features_before": [0.5, number / 50], "features_after": [0.5, number / 100]}
        scores = {"score_before": number / 50, "score_after": 0.5, "protected": number < 20}
        rows["training_examples"].append(person | features | scores | {"part": "ranker", "split": 0})


def add_overall_figures(rows, method, ks):
    sixteen_groups = {f"group {number}": (99, 9 + number) for number in range(16)}
    rows["impact_ratios"] += ratios(method, None, {"f": (500, 20), "m": (500, 80)})
    rows["impact_ratios"] += ratios(method, None, sixteen_groups, BOTH)
    if method == "original":
        return
    for k in ks:
        rows["comparisons"] += [
            change(method, "ndcg", -0.02, "worse", k=k),
            change(method, "parity_gap", -0.05, "better", k=k),
            change(method, "parity_gap", 0.001, "inconclusive", k=k, attribute=BOTH),
        ]


def add_fits(rows, occupation, size, auc):
    """Adds an occupation's group sizes, and what was learnt from all of its people."""
    whole = {"occupation": occupation, "split": 0}
    sizes = {"attribute": "sex", "group_name": "f", "protected": True, "train_rows": size, "test_rows": 0}
    rows["group_sizes"] += [whole | sizes, whole | sizes | {"split": 1}]
    state = json.dumps({"scaler": {"columns": {"values": ["years", "$grade$"]}}})
    fit = {"part": "preprocessor", "method": "original", "status": "fitted", "state": state}
    rows["model_states"].append(whole | fit)
    rows["models"].append(whole | fit | {"group_auc": auc, "group_auc_margin": 0.05})
    effect = {"group_name": "f", "reference_group": "m", "direct_effect": -2, "total_effect": -4, "score_range": 20}
    for mediator in ("a", "b"):
        indirect = {"method": "cif_rank", "mediator": mediator, "indirect_effect": -1}
        rows["causal_effects"].append(whole | effect | indirect)
    choice = {"method": "auto", "chosen": "offset", "reason": "narrows the gap", "gap_before": -0.2}
    for budget, gap_after in ((0.01, -0.15), (0.05, -0.05)):
        at_budget = {"budget": budget, "applied": budget == 0.05, "gap_after": gap_after, "expected_cost": budget / 2}
        rows["choices"].append(whole | choice | at_budget)


def mean_figures(method, share):
    """`share` is the protected group's share of `original`'s top k. None stands for no group figures."""
    if share is None:
        return {"ndcg": 0.9, "protected_share": None, "protected_pool_share": None, "parity_gap": None}
    in_top = share if method == "original" else 0.2
    return {"ndcg": 0.9, "protected_share": in_top, "protected_pool_share": 0.3, "parity_gap": share}


def study(occupations=("nurse", "welder"), methods=METHODS, ks=(10,), share=0.1, auc=0.8, collapsed=()):
    """The rows of a finished study, by table. Only the first two occupations have people."""
    rows = defaultdict(list)
    config = {"k": ks, "protected": {}, "methods": [spell_out(method, {}) for method in methods]}
    written = {"quarantine": 3, "rankings": 1, "training_examples": 1, "model_states": 1}
    rows["runs"] = [job("validate", row_counts=written), job("evaluate", config)]
    rows["quarantine"] = [
        {"candidate_id": f"{SECRET}-{number}", "source_file": f"{SECRET}.csv", "reason": "the score is missing"}
        for number in range(3)
    ]
    for method in methods:
        add_overall_figures(rows, method, ks)
    flagged = ratios(None, None, {"f": (50, 1), "m": (50, 20)})
    means = []
    for place, occupation in enumerate(occupations):
        add_fits(rows, occupation, size=9999 - place, auc=auc)
        for method in methods:
            figures = mean_figures(method, share)
            means += [{"method": method, "occupation": occupation, "k": k, "people": 50} | figures for k in ks]
            rows["impact_ratios"] += [row | {"subject": method, "occupation": occupation} for row in flagged]
            if place < 2:
                pool = {"occupation": occupation, "split": 1, "method": method, "pool": "p"}
                add_people(rows, pool, rerank=("idle", "unmet")[place])
    rows["averages"] = averages(records(means), collapsed).to_pylist()
    return rows
