"""Compares a scoring run's applicants, who are `now`, with the model's training rows, which are `then`."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import chdtrc, rel_entr

from fairrank.applications import Applications
from fairrank.arrays.types import Array, State
from fairrank.columns import with_columns
from fairrank.privacy import monitoring
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.score import watched
from fairrank.steps.score.baseline import MOMENTS
from fairrank.trained import TrainedMethod

FALSE_ALARMS = 0.03
"""The share of unchanged nights that may alarm. Half is spent on the occupations, and half on their sum."""
LEAST_SHIFT = 0.2
"""In standard deviations. Among a million people any change at all is beyond chance, so drift must also be large."""
LEAST_POINTS = 0.02
"""The same as a share."""
FIGURE = ["feature", "statistic", "level"]
SUMS = ["people", "new_squares", "total", "units"]
"""Of the new applicants: their number, the squared sizes of their pools, a figure, and that in the user's units."""
STORED = [*MOMENTS, "units_mean", "units_deviation"]
"""What the model's baseline says of the same figure."""


def tally(people: Applications, predicted: Array, model: TrainedMethod) -> pa.Table | None:
    """For one bucket: the SUMS and what is STORED, for each occupation, figure and level."""
    # The training rows hold nobody who fails a knock-out.
    rows_of = people.by_occupation(np.flatnonzero(~people.fails))
    baselines = {occupation: model.baseline(occupation) for occupation in rows_of}
    baselines = {occupation: baseline for occupation, baseline in baselines.items() if baseline}
    if not baselines:
        return None
    features = watched.features(people, model.shared) | {watched.SCORE: watched.Numbers(predicted)}
    labels = []
    blocks = []
    for occupation, baseline in baselines.items():
        for name, feature in features.items():
            state = baseline.get(name, {})
            for figure in watched.figures(feature, rows_of[occupation], state):
                if figure.statistic in state:
                    levels = feature.levels if figure.statistic == "share" else ("",)
                    labels += [(occupation, name, figure.statistic, level) for level in levels]
                    blocks.append(_sums_and_stored(figure, state, people.pool))
    label_columns = [pa.array(column) for column in zip(*labels, strict=True)]
    return pa.table([*label_columns, *np.hstack(blocks)], ["occupation", *FIGURE, *SUMS, *STORED])


def _sums_and_stored(figure: watched.Figure, state: State, pool: Array) -> Array:
    """One figure's SUMS and what is STORED of it, with a column for each level."""
    values = dict.fromkeys(("units", "units_mean", "units_deviation"), np.nan)
    values["people"] = len(figure.rows)
    values["new_squares"] = (np.bincount(pool[figure.rows]) ** 2).sum()
    values["total"] = figure.values.sum(axis=0)
    values.update(zip(MOMENTS, state[figure.statistic], strict=True))
    if figure.units is not None:
        values["units"] = figure.units.sum()
        values["units_mean"], values["units_deviation"] = state["moments"]
    return np.array(np.broadcast_arrays(*(values[name] for name in (*SUMS, *STORED))))


def merge(tallies: pa.Table) -> pa.Table:
    """Puts several results of `tally` together."""
    grouped = tallies.to_pandas().groupby(["occupation", *FIGURE])
    merged = grouped[SUMS].sum(min_count=1).join(grouped[STORED].first())
    return pa.Table.from_pandas(merged.reset_index(), preserve_index=False)


def tables(tallies: pa.Table, model: TrainedMethod) -> dict[str, pa.Table]:
    """Makes `drift` and `exact_drift`. They are empty if the model has no baseline for any of the occupations."""
    if not len(tallies):
        return {"drift": tallies, "exact_drift": tallies}
    exact = with_columns(compare(tallies), model_run_id=model.run_id)
    return {"drift": monitoring.drift(exact, FALSE_ALARMS), "exact_drift": exact}


def compare(tallies: pa.Table) -> pa.Table:
    """Tests each figure in each occupation and in all, from one `tally` or the merged ones. It shows one level each."""
    by_occupation = _additive(tallies.to_pandas().set_index(["occupation", *FIGURE]).sort_index())
    overall = by_occupation.groupby(FIGURE).sum(min_count=1)
    tests = pd.concat([_tested(by_occupation).reset_index(), _tested(overall).reset_index()])
    # Where none has drifted, the commonest value is shown: which one moved most can turn on one person.
    tests["evidence"] = tests.evidence.where(tests.drifted, tests.trained.round(6))
    tests = tests.sort_values(["drifted", "evidence", "level"], ascending=[False, False, True])
    shown = tests.drop_duplicates(["occupation", "feature", "statistic"]).sort_values(["occupation", *FIGURE])
    shown = shown.assign(level=shown.level.replace({"": None}), withheld=False).round(9)
    return pa.Table.from_pandas(shown, preserve_index=False)


def _additive(tallies: pd.DataFrame) -> pd.DataFrame:
    """Turns the tallies into sums over the new applicants.

    These add up over occupations, so that a change in the mix of occupations is no drift.
    """
    people = tallies.people
    # People of one pool are alike, so each says less than someone drawn alone.
    noise_now = people + (tallies.new_squares - people) * tallies.correlation
    noise_then = (people / tallies.rows) ** 2 * (tallies.rows + (tallies.squares - tallies.rows) * tallies.correlation)
    return pd.DataFrame(
        {
            "people": people,
            # The figure from 0 to 1, which is tested.
            "now": tallies.total,
            "then": people * tallies["mean"],
            "variance": people * tallies.variance,
            # The figure in the user's units, which is shown.
            "observed": tallies.units.fillna(tallies.total),
            "trained": people * tallies.units_mean.fillna(tallies["mean"]),
            "value": (tallies.units - people * tallies.units_mean) / tallies.units_deviation,
            "deviation": people * tallies.units_deviation,
            # The variances of `now` and `then`: for a figure whose own variance is 1, and for this one.
            "noise_now": noise_now,
            "noise_then": noise_then,
            "error_now": noise_now * tallies.variance,
            "error_then": noise_then * tallies.variance,
        }
    )


def _tested(sums: pd.DataFrame) -> pd.DataFrame:
    """The means, the p-value and the verdict for each row of `_additive`. Rare levels are left out."""
    means = sums[["now", "then", "variance", "observed", "trained", "value", "deviation"]].div(sums.people, axis=0)
    now = means.now.clip(0, 1)
    then = means.then.clip(0, 1)
    evidence = _likelihood_ratio(now, then, sums, has_varied=means.variance > 0)
    adjusted_p = _adjusted_p(evidence, sums.people)
    is_large = (now - then).abs() >= np.maximum(LEAST_SHIFT * np.sqrt(means.variance), LEAST_POINTS)
    tests = means[["trained", "observed", "deviation"]].assign(
        people=sums.people.astype(int),
        value=means.value.fillna(now - then),
        adjusted_p=adjusted_p,
        drifted=is_large & (adjusted_p < FALSE_ALARMS),
        evidence=evidence.round(6),
    )
    # A value that few have now, and that few would be expected to have, is never named.
    is_rare = (sums.index.get_level_values("statistic") == "share") & (np.maximum(sums.now, sums.then) < LEAST_PEOPLE)
    return tests[~is_rare]


def _likelihood_ratio(now: pd.Series, then: pd.Series, sums: pd.DataFrame, has_varied: pd.Series) -> pd.Series:
    """The G statistic of two shares, on the numbers of independent people that they are worth."""

    def independent_people(error: pd.Series, noise: pd.Series) -> pd.Series:
        # What never varied in training is taken for a yes or no.
        return sums.people**2 * (then * (1 - then) / error).where(has_varied, 1 / noise)

    people_now = independent_people(sums.error_now, sums.noise_now)
    people_then = independent_people(sums.error_then, sums.noise_then)
    common = (people_now * now + people_then * then) / (people_now + people_then)

    def divergence(share: pd.Series) -> pd.Series:
        return rel_entr(share, common) + rel_entr(1 - share, 1 - common)

    return 2 * (people_now * divergence(now) + people_then * divergence(then))


def _adjusted_p(evidence: pd.Series, people: pd.Series) -> pd.Series:
    """The p-values times the number of looks, and doubled, since occupations and their sum share the false alarms."""
    is_tested = people >= LEAST_PEOPLE
    # A feature's levels share one look, so that a long list of skills does not hide a change in a number.
    levels = people.groupby([name for name in people.index.names if name != "level"]).transform("size")
    looks = (is_tested / levels).sum()
    p_values = chdtrc(1, evidence.clip(0))
    return (p_values * 2 * looks * levels).clip(upper=1).where(is_tested)
