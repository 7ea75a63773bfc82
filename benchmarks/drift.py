"""How often a night alarms, with and without a shifted feature: python -m benchmarks.drift"""

import argparse
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

import fairrank
from benchmarks import exports
from fairrank.columns import encode
from fairrank.pipeline import callers_data, intake
from fairrank.pipeline.score import parsed_for
from fairrank.steps.score import drift, rank
from fairrank.steps.score.source import reader_for
from fairrank.trained import TrainedMethod

SHIFTED = "Years of Experience"
NIGHT = 200
"""People in one scoring run."""


class Case(NamedTuple):
    training_rows: int
    has_unlike_requisitions: bool
    features: tuple[str, ...]


CASES = {
    "4,000 training rows": Case(4000, False, exports.SOUND),
    "800 training rows": Case(800, False, exports.SOUND),
    "4,000 training rows, unlike requisitions": Case(4000, True, exports.SOUND[:-1]),
}


def with_unlike_requisitions(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Puts each requisition in one city, and gives it its own level of experience: a fifth of the variance."""
    pool, _ = rows.Requisition.factorize()
    level_of_pool = np.random.default_rng(seed).normal(size=len(rows))
    years = rows[SHIFTED] + rows[SHIFTED].std() / 2 * level_of_pool[pool]
    return rows.assign(**{SHIFTED: years.round(1), "Location": rows.groupby(pool).Location.transform("first")})


def trained(past: pd.DataFrame, features: tuple[str, ...]) -> TrainedMethod:
    keys = exports.SOURCE | {"features": features, "allow": features, "keep": (), "sensitive": ["Gender"]}
    quick = {"methods": ["scorecard"], "ranker": {"max_steps": 1}, "splits": {"count": 1}}
    return fairrank.study(past, **keys, **quick, quiet=True).model("scorecard").trained


def read(model: TrainedMethod, rows: pd.DataFrame) -> pa.Table:
    """Parses applicants as `score` does. It is done once for all nights."""
    origin = callers_data.origin(rows, {})
    reader = reader_for(model, origin.source, allow_sensitive=False)
    with callers_data.inputs(origin.tables, reader.source) as inputs:
        engine = inputs.engine
        typed = parsed_for(model, engine, intake.identified(reader, inputs, {}).rows, reader.source)
        return engine.collect(engine.apply(lambda rows: {"rows": rows}, rows=typed.rows)["rows"])


def compared(model: TrainedMethod, rows: pa.Table) -> pa.Table:
    """The rows of `exact_drift` for these parsed applicants."""
    return drift.compare(rank.score(rows, model, None, "none", watch=True)["drift"])


def moved(model: TrainedMethod, rows: pa.Table) -> set[str]:
    """The features that have drifted."""
    figures = compared(model, rows)
    return set(figures.filter(figures["drifted"])["feature"].to_pylist())


def nights(rows: pa.Table, count: int, seed: int) -> list[pa.Table]:
    """Deals out nights of 200 people, in whole requisitions but for the last. No two share a person."""
    pool, _ = encode(rows["pool"])
    turn_of_pool = np.random.default_rng(seed).permutation(pool.max() + 1)
    order = np.argsort(turn_of_pool[pool], kind="stable")
    return [rows.take(order[NIGHT * night : NIGHT * (night + 1)]) for night in range(count)]


def alarms(case: Case, seed: int, night_count: int) -> dict[str, list[bool]]:
    """Trains one model, and says for each kind of night which ones alarmed."""
    past = exports.export(seed, case.training_rows, families=4)
    new = exports.new_applicants(seed, NIGHT * night_count, families=4)
    if case.has_unlike_requisitions:
        past = with_unlike_requisitions(past, 2 * seed)
        new = with_unlike_requisitions(new, 2 * seed + 1)
    model = trained(past, case.features)
    unchanged = read(model, new)
    shifted = read(model, new.assign(**{SHIFTED: new[SHIFTED] + past[SHIFTED].std()}))
    return {
        "unchanged nights alarm": [bool(moved(model, rows)) for rows in nights(unchanged, night_count, seed)],
        "shifts are found": [SHIFTED in moved(model, rows) for rows in nights(shifted, night_count // 2, seed)],
        "alarm on all the unchanged nights as one": [bool(moved(model, unchanged))],
    }


def main() -> None:
    """Prints a line for each case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--models", type=int, default=6)
    parser.add_argument("--nights", type=int, default=40)
    options = parser.parse_args()
    for name, case in CASES.items():
        all_alarms = defaultdict(list)
        for seed in range(options.first_seed, options.first_seed + options.models):
            for words, alarmed in alarms(case, seed, options.nights).items():
                all_alarms[words] += alarmed
        counts = [f"{sum(alarmed)} of {len(alarmed)} {words}" for words, alarmed in all_alarms.items()]
        print(f"{name}: {'; '.join(counts)}", flush=True)


if __name__ == "__main__":
    main()
