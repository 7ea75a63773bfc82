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
from fairrank.trained import TrainedMethod

CELL = ["occupation", "period", "attribute", "group_name"]
SURE = 10
"""The log odds of a flag that only one of the two guesses explains."""


@dataclass(frozen=True)
class Audit:
    """An audit that is run twice: without a newcomer, and with."""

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
        parts = [tables["funnel"]]
        if self.staged:
            parts.append(tables["impact_ratios"].assign(step=0))
        return pd.concat([part.dropna(axis=1, how="all") for part in parts]).reindex(columns=tables["funnel"].columns)

    def guessed_right(self, seed: int, secret: str) -> bool:
        """Whether the reader guesses the newcomer's `secret`, which is `group` or `outcome`."""
        rows = self.export(seed)
        rng = np.random.default_rng([seed, 1])
        person = rows.iloc[rng.integers(len(rows))].to_dict() | {"id": "new", "status": "Closed"}
        if secret == "group":
            guesses = [person | {"sex": "female"}, person | {"sex": "male"}]
        else:
            guesses = [person | {"stage": STAGES[0]}, person | {"stage": STAGES[-1]}]
        truth = rng.integers(2)
        before = _without_newcomer(self, seed)
        after = self.open_rows(pd.concat([rows, pd.DataFrame([guesses[truth]])], ignore_index=True))
        pair = before.merge(after, "outer", on=["step", *CELL], suffixes=("_before", ""), indicator=True)
        # The small random term settles a tie by lot.
        likelihoods = [log_likelihood(pair, guess) + 1e-9 * rng.random() for guess in guesses]
        return int(np.argmax(likelihoods)) == truth


@lru_cache(1)
def _without_newcomer(audit: Audit, seed: int) -> pd.DataFrame:
    return audit.open_rows(audit.export(seed))


def log_likelihood(pair: pd.DataFrame, person: dict) -> float:
    """The log likelihood of the changes between two audits, whose rows are paired, if this person is the newcomer."""
    stage = STAGES.index(person["stage"])
    quarter = f"2026-Q{person['date'].quarter}"
    in_scope = (pair.occupation.fillna(person["job"]) == person["job"]) & (pair.period.fillna(quarter) == quarter)
    pair = pair[in_scope]
    is_theirs = pair.group_name == pair.attribute.map(lambda attribute: _group_of(person, attribute))
    # In `impact_ratios`, the stage that selects lies between the first and the last.
    passed = is_theirs & (stage >= pair.step.where(pair.step > 0, 2))
    failed = is_theirs & ~passed & (stage >= pair.step - 1)
    new_rows = ((pair._merge == "right_only") & (passed | failed)).sum()
    return _evidence_of_counts(pair, passed, failed) + SURE * new_rows + SURE * _flags_explained(pair, passed, failed)


def _group_of(person: dict, attribute: str) -> str:
    parts = [person[column] for column in attribute.split(" × ")]
    return "unknown" if None in parts else " × ".join(parts)


def _evidence_of_counts(pair: pd.DataFrame, passed: pd.Series, failed: pd.Series) -> float:
    """The log odds that the noisy counts rose by one in the rows where the person would have passed or failed."""
    is_last_step = pair.step == pair.step.max()
    more_rejected = (pair.applicants - pair.selected) - (pair.applicants_before - pair.selected_before)
    # The selected of one step are mostly the applicants of the next, so only those of the last are news.
    more_selected = (pair.selected - pair.selected_before).where(is_last_step)
    deviation = pair.noise.where(is_last_step).groupby([pair[name].fillna("") for name in CELL]).transform("max")
    from_rejected = ((more_rejected - 0.5) * failed).where(pair.step > 0).fillna(0)
    from_selected = ((more_selected - 0.5) * passed).fillna(0)
    return ((from_rejected + from_selected) / deviation**2).sum()


def _flags_explained(pair: pd.DataFrame, passed: pd.Series, failed: pd.Series) -> int:
    """How many flags and levels of significance turned the way that the person would have turned them."""
    scope = [pair[name].fillna("") for name in ("step", "occupation", "period", "attribute")]
    gain = passed.astype(int) - failed
    # The exact reference is not known, so any other group may be it.
    against_others = 2 * gain - gain.groupby(scope).transform("sum")
    turns = [
        pair[f"{flag}_before"].astype(float) - pair[flag].astype(float) for flag in ("below_four_fifths", "finding")
    ]
    turns.append(np.sign(pair.adjusted_p - pair.adjusted_p_before) * np.sign(pair.shortfall))
    return sum((turn * against_others > 0).sum() for turn in turns)


def guessed_right_from_drift(model: TrainedMethod, applicants: pa.Table, feature: str, seed: int) -> bool:
    """Whether the reader guesses if a newcomer has more of a number than most, from their night and one without."""
    values = unpacked(applicants["features"], [feature])[feature].to_numpy(zero_copy_only=False)
    night = np.random.default_rng(seed).choice(np.flatnonzero(~np.isnan(values)), nights.NIGHT + 1, replace=False)
    newcomer = night[-1]
    before = _open_means(model, applicants.take(night[:-1]))
    after = _open_means(model, applicants.take(night))
    evidence = ((after.excess - before.excess) / (after.noise * after.people)).unstack("feature")
    in_their_scopes = evidence.reindex(["", applicants["occupation"][newcomer].as_py()]).sum()
    # The score follows the feature in part.
    guess = in_their_scopes[feature] + in_their_scopes["(score)"] / 2 > 0
    return guess == (values[newcomer] > np.nanmedian(values))


def _open_means(model: TrainedMethod, rows: pa.Table) -> pd.DataFrame:
    """The means in `drift`. `excess` is by how much all people together exceed the mean of the training rows."""
    shown = monitoring.drift(nights.compared(model, rows), drift.FALSE_ALARMS).to_pandas()
    shown = shown.fillna({"occupation": ""}).set_index(["occupation", "feature"])
    means = shown.query("statistic == 'mean'").assign(everyone=shown.query("statistic == 'missing'").people)
    return means.assign(excess=(means.observed - means.trained) * means.everyone)


SMALL = Process(occupations=1, applications=200)
LARGE = Process(occupations=3, applications=1000)
AUDITS = {
    "200 applications, one occupation, yes or no": Audit(SMALL, ("sex",), staged=False, dated=False),
    "3,000, three occupations, yes or no": Audit(LARGE, ("sex",), staged=False, dated=False),
    "The same, with dates and two attributes": Audit(LARGE, ("sex", "race"), staged=False),
    "The same, with three steps": Audit(LARGE, ("sex", "race")),
    "The same, with three attributes": Audit(LARGE, ("sex", "race", "age")),
    "The same with 12,000 applications": Audit(replace(LARGE, applications=4000), ("sex", "race", "age")),
}


def main() -> None:
    """Prints a row for each audit, and a line for drift."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.pairs)
    print(f"Right guesses of group and outcome. Without the pair, 50% ± {0.98 / len(seeds) ** 0.5:.0%}")
    for name, audit in AUDITS.items():
        # Both guesses of a seed follow each other, since they share the audit without the newcomer.
        right = [[audit.guessed_right(seed, secret) for secret in ("group", "outcome")] for seed in seeds]
        right_group, right_outcome = np.mean(right, axis=0)
        print(f"| {name} | {right_group:.1%} | {right_outcome:.1%} |", flush=True)
    model = nights.trained(exports.export(0, 4000, families=2), exports.SOUND[:-1])
    applicants = nights.read(model, exports.new_applicants(0, 4000, families=2))
    guesses = [guessed_right_from_drift(model, applicants, nights.SHIFTED, seed) for seed in seeds]
    print(f"Right guesses of more or less experience, from two nights of 200: {np.mean(guesses):.1%}")


if __name__ == "__main__":
    main()
