"""Compares a scoring run's applicants with the model's training rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import chdtrc, rel_entr

from fairrank.applications import Applications
from fairrank.arrays.types import Array
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.score import watched
from fairrank.steps.score.baseline import MOMENTS
from fairrank.trained import TrainedMethod

FALSE_ALARMS = 0.03
"""The share of unchanged nights that may alarm. Half is spent on the occupations, and half on their sum."""
LEAST_SHIFT, LEAST_POINTS = 0.2, 0.02
"""In standard deviations, and as a share. Among a million people, any change at all is beyond chance."""
FIGURE = ["feature", "statistic", "level"]
NEW, OLD = ["people", "new_squares", "total", "units"], [*MOMENTS, "units_mean", "units_deviation"]


def tally(people: Applications, predicted: Array, model: TrainedMethod) -> pa.Table | None:
    """For one bucket: each occupation's sums for each figure and level, beside what the model stored."""
    occupations = [(name, rows, own) for name, rows in people.by_occupation().items() if (own := model.baseline(name))]
    if not occupations:
        return None
    features = watched.features(people, model.shared) | {watched.SCORE: watched.Numbers(predicted)}
    labels, blocks = list[tuple[str, ...]](), []
    for occupation, rows, stored in occupations:
        for name, feature in features.items():
            for statistic, at, values, units in watched.figures(feature, rows, state := stored.get(name, {})):
                if statistic not in state:
                    continue
                levels = feature.levels if statistic == "share" else ("",)
                new = len(at), (np.bincount(people.pool[at]) ** 2).sum(), values.sum(axis=0)
                total, old = (np.nan, (np.nan, np.nan)) if units is None else (units.sum(), state["moments"])
                blocks.append(np.broadcast_arrays(*new, total, *state[statistic], *old))
                labels += [(occupation, name, statistic, level) for level in levels]
    columns = [*map(pa.array, zip(*labels, strict=True)), *np.hstack(blocks)]
    return pa.table(columns, ["occupation", *FIGURE, *NEW, *OLD])


def compare(sums: pa.Table) -> pa.Table:
    """`exact_drift`, from the sums of all buckets."""
    grouped = sums.to_pandas().groupby(["occupation", *FIGURE])
    each = grouped[NEW].sum(min_count=1).join(grouped[OLD].first())
    # All of these add up over occupations, so that a change in the mix of occupations is no drift.
    weighted = {
        "people": each.people,
        "now": each.total,
        "then": each.people * each["mean"],
        "variance": each.people * each.variance,
        "observed": each.units.fillna(each.total),
        "trained": each.people * each.units_mean.fillna(each["mean"]),
        "value": (each.units - each.people * each.units_mean) / each.units_deviation,
        "deviation": each.people * each.units_deviation,
        # People of one pool are alike, so each says less than someone drawn alone.
        "noise_now": each.people + (each.new_squares - each.people) * each.correlation,
        "noise_then": (each.people / each.rows) ** 2 * (each.rows + (each.squares - each.rows) * each.correlation),
    }
    weighted |= {f"error_{side}": weighted[f"noise_{side}"] * each.variance for side in ("now", "then")}
    rows = pd.DataFrame(weighted)
    found = pd.concat([_tested(rows).reset_index(), _tested(rows.groupby(FIGURE).sum(min_count=1)).reset_index()])
    # Where none has drifted, the commonest value is shown: which one moved most can turn on one person.
    found["evidence"] = found.evidence.where(found.drifted, found.trained.round(6))
    found = found.sort_values(["drifted", "evidence", "level"], ascending=[False, False, True])
    found = found.drop_duplicates(["occupation", "feature", "statistic"]).sort_values(["occupation", *FIGURE])
    found = found.assign(level=found.level.replace({"": None}), withheld=False).round(9)
    return pa.Table.from_pandas(found, preserve_index=False)


def _tested(sums: pd.DataFrame) -> pd.DataFrame:
    """A likelihood-ratio test of two shares, on the numbers of independent people that they are worth."""
    means = sums[["now", "then", "variance", "observed", "trained", "value", "deviation"]].div(sums.people, axis=0)
    now, then, worth = means.now.clip(0, 1), means.then.clip(0, 1), {}
    for side in ("now", "then"):
        # What never varied in training is taken for a yes or no.
        per_person = (then * (1 - then) / sums[f"error_{side}"]).where(means.variance > 0, 1 / sums[f"noise_{side}"])
        worth[side] = sums.people**2 * per_person
    both = (worth["now"] * now + worth["then"] * then) / (worth["now"] + worth["then"])
    evidence: pd.Series = 2 * sum(
        worth[side] * (rel_entr(own, both) + rel_entr(1 - own, 1 - both))
        for side, own in (("now", now), ("then", then))
    )
    # A value that few have now, and that few would be expected to have, is never named.
    rare = (sums.index.get_level_values("statistic") == "share") & (np.maximum(sums.now, sums.then) < LEAST_PEOPLE)
    # A feature's levels share one look, so that a long list of skills does not hide a change in a number.
    tested, levels = sums.people >= LEAST_PEOPLE, sums.groupby(sums.index.names[:-1]).people.transform("size")
    adjusted = (chdtrc(1, evidence.clip(0)) * 2 * (tested / levels).sum() * levels).clip(upper=1).where(tested)
    value = means.value.fillna(now - then)
    large = (now - then).abs() >= np.maximum(LEAST_SHIFT * np.sqrt(means.variance), LEAST_POINTS)
    found = means[["trained", "observed", "deviation"]].assign(
        people=sums.people.astype(int), value=value, adjusted_p=adjusted
    )
    return found.assign(drifted=large & (adjusted < FALSE_ALARMS), evidence=evidence.round(6))[~rare]
