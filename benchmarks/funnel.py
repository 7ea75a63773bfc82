"""How often `audit` names a planted loss, and how often one that is not there: python -m benchmarks.funnel"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import norm

from fairrank.applications import Applications
from fairrank.columns import packed, with_columns
from fairrank.config.sources import Source
from fairrank.steps.audit import funnel, periods

STAGES = ("Applied", "Screen", "Interview", "Offer")
KEYS = {"id": "id", "occupation": "job", "pool": "req", "score": "stage", "score_order": STAGES}
KEYS |= {"status": "status", "undecided": ["Active"], "withdrawn": ["Withdrew"], "sensitive": ["sex", "race"]}
REQUISITION = 50
"""Applications, on average."""
RACES = {"white": 0.6, "black": 0.2, "asian": 0.15, "other": 0.05}


@dataclass(frozen=True)
class Process:
    """A simulated way of hiring."""

    occupations: int = 6
    applications: int = 2000
    """To each occupation, in requisitions of 50."""
    passing: float = 0.5
    """About this share passes each step."""
    bias: float = 0.0
    """What women lose at `step` in the first two occupations, in standard deviations of that step's judgement."""
    step: int = 2
    sorting: float = 0.0
    """How strongly women apply to the harder requisitions."""
    repeats: int = 1
    """How often each person applies."""
    merit: float = 0.3
    """The share of each judgement's variance that a person takes along to every step and application."""

    @property
    def planted(self) -> set[tuple[str, str]]:
        """The stages and occupations in which women lose."""
        return {(STAGES[self.step], f"job {job}") for job in range(2)} if self.bias else set()

    def export(self, seed: int) -> pd.DataFrame:
        """Simulates a year's applications, with the stage that each reached."""
        rng = np.random.default_rng(seed)
        size = self.occupations * self.applications
        job = np.arange(size) // self.applications
        person = np.arange(size) // self.repeats
        is_woman = rng.random(size)[person] < 0.45
        race = rng.choice(list(RACES), size, p=list(RACES.values()))[person]

        # The later a requisition's number, the higher its bar.
        requisitions = self.applications // REQUISITION
        leaning = norm.cdf(rng.normal(size=size) + self.sorting * (is_woman - 0.5))
        requisition = (leaning * requisitions).astype(int)
        bar = norm.isf(self.passing) + np.linspace(-0.8, 0.8, requisitions)[requisition, None]

        merit = rng.normal(size=size)[person, None]
        luck = rng.normal(size=(size, len(STAGES) - 1))
        judgement = self.merit**0.5 * merit + (1 - self.merit) ** 0.5 * luck
        judgement[is_woman & (job < 2), self.step - 1] -= self.bias
        stage = (judgement > bar).cumprod(axis=1).sum(axis=1)
        status = rng.choice(["Closed", "Active", "Withdrew"], size, p=[0.92, 0.04, 0.04])
        stage = np.where(status == "Closed", stage, np.minimum(stage, rng.integers(len(STAGES) - 1, size=size)))
        columns = {
            "id": person.astype(str),
            "job": [f"job {number}" for number in job],
            "req": requisition.astype(str),
            "stage": np.array(STAGES)[stage],
            "status": status,
            "sex": np.where(is_woman, "female", "male"),
            "race": np.where(rng.random(size)[person] < 0.05, None, race),
            "date": np.datetime64("2026-01-01") + rng.integers(365, size=size),
        }
        return pd.DataFrame(columns).drop_duplicates(["id", "job", "req"], ignore_index=True)


def named(rows: pd.DataFrame) -> set[tuple[str, str | None]]:
    """The stages and occupations with a finding. These are the audit's own steps, without reading and writing."""
    source = Source(kind="table", **KEYS)
    table = pa.table({"candidate_id": rows.id, "occupation": rows.job, "pool": rows.req})
    table = with_columns(
        table,
        score=rows.stage.map(STAGES.index).to_numpy(float),
        date=0.0,
        unjudged=pa.array(rows.status.where(rows.status != "Closed"), pa.string()),
        attributes=packed({name: pa.array(rows[name]) for name in source.sensitive}, len(rows)),
    )
    people = Applications(table, source, {})
    passed = funnel.passed_stages(table, len(STAGES) - 1)
    outcomes = periods.outcomes(people, passed, period=None, buckets=1)
    ratios = periods.ratios(periods.count(outcomes, source.attributes))
    steps = funnel.funnel(ratios, funnel.within_pools(people, passed), STAGES[1:])
    return {(row["stage"], row["occupation"]) for row in steps.filter(steps["finding"]).to_pylist()}


def right(process: Process, seeds: range) -> float:
    """The share of audits that name the planted places and no others."""
    return float(np.mean([named(process.export(seed)) == process.planted for seed in seeds]))


BIASED = Process(bias=0.6, sorting=1)
CASES = {
    "No bias": Process(),
    "No bias; women apply to harder requisitions": Process(sorting=1),
    "The same, and everyone applies 4 times": Process(sorting=1, repeats=4, merit=0.7),
    "The same as the second, with 30 occupations of 200, where 90% pass": Process(30, 200, 0.9, sorting=1),
    "0.6 at step 2": BIASED,
    "0.6 at step 1": replace(BIASED, step=1),
    "0.6 at step 1, with merit 70% of each judgement": replace(BIASED, step=1, merit=0.7),
    "0.6 at step 3": replace(BIASED, step=3),
    "0.3 at step 2": replace(BIASED, bias=0.3),
    "0.6 at step 2, with 500 applications an occupation": replace(BIASED, applications=500),
}


def main() -> None:
    """Prints a line for each case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    for name, case in CASES.items():
        share = right(case, range(options.first_seed, options.first_seed + options.seeds))
        verdict = f"exactly right in {share:.1%}" if case.bias else f"a finding in {1 - share:.1%}"
        print(f"{name}: {verdict}", flush=True)


if __name__ == "__main__":
    main()
