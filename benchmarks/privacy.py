"""What two runs that differ by one person show of them: python -m benchmarks.privacy

The reader knows everything about the newcomer but the one thing that they guess, which is one of two equally likely.
They weigh each open count by its noise, and use every flag that turned.
"""

import argparse
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

import fairrank
from benchmarks import drift as nights
from benchmarks import exports
from benchmarks.funnel import KEYS, STAGES, Process
from fairrank.columns import unpacked
from fairrank.privacy import monitoring
from fairrank.steps.score import drift
from fairrank.steps.score import rank as score
from fairrank.trained import TrainedMethod

CELL = ["occupation", "period", "attribute", "group_name"]
SURE = 10
"""The log odds of a flag that only one of the two guesses explains."""


@dataclass(frozen=True)
class Audit:
    process: Process
    sensitive: tuple[str, ...]
    staged: bool = True
    dated: bool = True

    def export(self, seed: int) -> pd.DataFrame:
        rows = self.process.export(seed)
        return rows.assign(age=np.random.default_rng(seed).choice(["under 40", "40 or over"], len(rows)))

    def open_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`funnel`, and `impact_ratios` as its step 0."""
        keys = KEYS | {"sensitive": self.sensitive, "date": "date" if self.dated else None, "quiet": True}
        if not self.staged:
            rows = rows.assign(stage=rows.stage != STAGES[0])
            keys |= {"score_order": (), "status": None, "undecided": (), "withdrawn": ()}
        tables = fairrank.audit(rows, outcome="stage", **keys).tables
        both = [tables["funnel"], tables["impact_ratios"].assign(step=0)] if self.staged else [tables["funnel"]]
        return pd.concat([table.dropna(axis=1, how="all") for table in both]).reindex(columns=tables["funnel"].columns)

    def guessed_right(self, seed: int, secret: str) -> bool:
        """`secret` is `group` or `outcome`."""
        rows, rng = self.export(seed), np.random.default_rng([seed, 1])
        person = rows.iloc[rng.integers(len(rows))].to_dict() | {"id": "new", "status": "Closed"}
        column, values = ("sex", ["female", "male"]) if secret == "group" else ("stage", [STAGES[0], STAGES[-1]])
        guesses = [person | {column: value} for value in values]
        truth = rng.integers(2)
        before = _without_newcomer(self, seed)
        after = self.open_rows(pd.concat([rows, pd.DataFrame([guesses[truth]])], ignore_index=True))
        pair = before.merge(after, "outer", on=["step", *CELL], suffixes=("_before", ""), indicator=True)
        return int(np.argmax([log_likelihood(pair, guess) + 1e-9 * rng.random() for guess in guesses])) == truth


@lru_cache(1)
def _without_newcomer(audit: Audit, seed: int) -> pd.DataFrame:
    return audit.open_rows(audit.export(seed))


def log_likelihood(pair: pd.DataFrame, person: dict) -> float:
    """Of the changes between two audits, if this person is the newcomer."""
    stage, quarter = STAGES.index(person["stage"]), f"2026-Q{person['date'].quarter}"
    groups = {name: [person[part] for part in name.split(" × ")] for name in pair.attribute.unique()}
    group = pair.attribute.map(
        {name: "unknown" if None in parts else " × ".join(parts) for name, parts in groups.items()}
    )
    in_scope = (pair.occupation.fillna(person["job"]) == person["job"]) & (pair.period.fillna(quarter) == quarter)
    pair, is_theirs = pair[in_scope], (pair.group_name == group)[in_scope]
    # In `impact_ratios`, the stage that selects lies between the first and the last.
    passed = is_theirs & (stage >= pair.step.where(pair.step > 0, 2))
    failed = is_theirs & ~passed & (stage >= pair.step - 1)

    rejected = (pair.applicants - pair.selected) - (pair.applicants_before - pair.selected_before)
    # The selected of one step are mostly the applicants of the next, so only those of the last are news.
    selected = (pair.selected - pair.selected_before).where(pair.step == pair.step.max())
    deviation = pair.noise.where(pair.step == pair.step.max()).groupby([pair[name].fillna("") for name in CELL])
    variance = deviation.transform("max") ** 2
    counts = ((rejected - 0.5) * failed).where(pair.step > 0).fillna(0) + ((selected - 0.5) * passed).fillna(0)
    total = (counts / variance).sum() + SURE * ((pair._merge == "right_only") & (passed | failed)).sum()

    scope = [pair[name].fillna("") for name in ("step", *CELL[:3])]
    gain = passed.astype(int) - failed
    # The exact reference is not known, so any other group may be it.
    against_others = 2 * gain - gain.groupby(scope).transform("sum")
    turns = [
        *(pair[f"{flag}_before"].astype(float) - pair[flag].astype(float) for flag in ("below_four_fifths", "finding")),
        np.sign(pair.adjusted_p - pair.adjusted_p_before) * np.sign(pair.shortfall),
    ]
    return total + SURE * sum((turn * against_others > 0).sum() for turn in turns)


def guessed_right_from_drift(model: TrainedMethod, applicants: pa.Table, feature: str, seed: int) -> bool:
    """Whether the last of 201 people has more of a number than most, from their night and one without them."""
    values = unpacked(applicants["features"], [feature])[feature].to_numpy(zero_copy_only=False)
    night = np.random.default_rng(seed).choice(np.flatnonzero(~np.isnan(values)), 201, replace=False)
    before, after = (_open_means(model, applicants.take(rows)) for rows in (night[:-1], night))
    totals = [(means.observed - means.trained) * means.everyone for means in (before, after)]
    evidence = ((totals[1] - totals[0]) / (after.noise * after.people)).unstack("feature")
    theirs = evidence.reindex(["", applicants["occupation"][night[-1]].as_py()]).sum()
    # The score follows the feature in part.
    return (theirs[feature] + theirs["(score)"] / 2 > 0) == (values[night[-1]] > np.nanmedian(values))


def _open_means(model: TrainedMethod, rows: pa.Table) -> pd.DataFrame:
    exact = drift.compare(score.score(rows, model, "none", watch=True)["drift"])
    shown = (
        monitoring.drift(exact, drift.FALSE_ALARMS)
        .to_pandas()
        .fillna({"occupation": ""})
        .set_index(["occupation", "feature"])
    )
    return shown.query("statistic == 'mean'").assign(everyone=shown.query("statistic == 'missing'").people)


SMALL, LARGE = Process(occupations=1, applications=200), Process(occupations=3, applications=1000)
AUDITS = {
    "200 applications, one occupation, yes or no": Audit(SMALL, ("sex",), staged=False, dated=False),
    "3,000, three occupations, yes or no": Audit(LARGE, ("sex",), staged=False, dated=False),
    "The same, with dates and two attributes": Audit(LARGE, ("sex", "race"), staged=False),
    "The same, with three steps": Audit(LARGE, ("sex", "race")),
    "The same, with three attributes": Audit(LARGE, ("sex", "race", "age")),
    "The same with 12,000 applications": Audit(replace(LARGE, applications=4000), ("sex", "race", "age")),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    asked = parser.parse_args()
    seeds = range(asked.first_seed, asked.first_seed + asked.pairs)
    print(f"Right guesses of group and outcome. Without the pair, 50% ± {0.98 / len(seeds) ** 0.5:.0%}")
    for name, audit in AUDITS.items():
        right = np.mean(
            [[audit.guessed_right(seed, secret) for secret in ("group", "outcome")] for seed in seeds], axis=0
        )
        print(f"| {name} | {right[0]:.1%} | {right[1]:.1%} |", flush=True)
    model = nights.trained(exports.export(0, 4000, families=2), exports.SOUND[:-1])
    applicants = nights.read(model, exports.new_applicants(0, 4000, families=2))
    guesses = [guessed_right_from_drift(model, applicants, nights.SHIFTED, seed) for seed in seeds]
    print(f"Right guesses of more or less experience, from two nights of 200: {np.mean(guesses):.1%}")


if __name__ == "__main__":
    main()
