"""How often a night alarms, with and without a shifted feature: python -m benchmarks.drift"""

import argparse
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa

import fairrank
from benchmarks import exports
from fairrank.columns import encode
from fairrank.pipeline import given, score
from fairrank.pipeline.intake import identified, parsed
from fairrank.steps.score import drift
from fairrank.steps.score import rank as step
from fairrank.trained import TrainedMethod

SHIFTED = "Years of Experience"
NIGHT = 200


def with_unlike_requisitions(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each requisition is in one city, and draws its own level of experience: a fifth of the variance."""
    rng, pool = np.random.default_rng(seed), rows.Requisition.factorize()[0]
    years = rows[SHIFTED] + rows[SHIFTED].std() / 2 * rng.normal(size=len(rows))[pool]
    return rows.assign(**{SHIFTED: years.round(1), "Location": rows.groupby(pool).Location.transform("first")})


def trained(past: pd.DataFrame, features: tuple[str, ...]) -> TrainedMethod:
    keys = exports.SOURCE | {"features": features, "allow": features, "keep": (), "sensitive": ["Gender"]}
    quick = {"methods": ["scorecard"], "ranker": {"max_steps": 1}, "splits": {"count": 1}}
    return fairrank.study(past, **keys, **quick, quiet=True).model("scorecard").trained


def read(model: TrainedMethod, rows: pd.DataFrame) -> pa.Table:
    """As `score` parses them. It is done once for all nights."""
    reader = score._reader(model, given.origin(rows, {}), False)
    with given.inputs(rows, reader.source) as inputs:
        raw = identified(reader, inputs, {})[0]
        found = parsed(inputs.engine, raw, reader.source, model.description.kinds, model.description.conventions).rows
        return inputs.engine.collect(inputs.engine.apply(lambda rows: {"rows": rows}, rows=found)["rows"])


def moved(model: TrainedMethod, rows: pa.Table) -> set[str]:
    found = drift.compare(step.score(rows, model, "none", watch=True)["drift"])
    return set(found.filter(found["drifted"])["feature"].to_pylist())


def nights(rows: pa.Table, count: int, seed: int) -> list[pa.Table]:
    """Each has 200 people, in whole requisitions but for the last. No two share a person."""
    pool = encode(rows["pool"])[0]
    order = np.argsort(np.random.default_rng(seed).permutation(pool.max() + 1)[pool], kind="stable")
    return [rows.take(order[NIGHT * night :][:NIGHT]) for night in range(count)]


def alarms(seed: int, count: int, size: int, unlike: bool, features: tuple[str, ...]) -> dict[str, list[bool]]:
    """Of one model, trained on `size` applications."""
    past, new = exports.export(seed, size, families=4), exports.new_applicants(seed, NIGHT * count, families=4)
    if unlike:
        past, new = with_unlike_requisitions(past, 2 * seed), with_unlike_requisitions(new, 2 * seed + 1)
    model = trained(past, features)
    plain, shifted = read(model, new), read(model, new.assign(**{SHIFTED: new[SHIFTED] + past[SHIFTED].std()}))
    return {
        "unchanged nights alarm": [bool(moved(model, rows)) for rows in nights(plain, count, seed)],
        "shifts are found": [SHIFTED in moved(model, rows) for rows in nights(shifted, count // 2, seed)],
        "alarm on all the unchanged nights as one": [bool(moved(model, plain))],
    }


CASES = {
    "4,000 training rows": (4000, False, exports.SOUND),
    "800 training rows": (800, False, exports.SOUND),
    "4,000 training rows, unlike requisitions": (4000, True, exports.SOUND[:-1]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--models", type=int, default=6)
    parser.add_argument("--nights", type=int, default=40)
    options = parser.parse_args()
    for name, case in CASES.items():
        results = defaultdict(list)
        for seed in range(options.first_seed, options.first_seed + options.models):
            for what, found in alarms(seed, options.nights, *case).items():
                results[what] += found
        print(f"{name}: " + "; ".join(f"{sum(own)} of {len(own)} {what}" for what, own in results.items()), flush=True)
