"""Who got a stored score above the median: the scoring rates that Local Law 144 asks for.

The rule takes the median of the full sample. Scores are comparable only within an occupation, so each occupation's own
median is taken too. A ranker thus has two columns of outcomes, in the order of MEDIANS.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.applications import Applications
from fairrank.columns import map_distinct, records, stacked, with_columns
from fairrank.config.sources import Source
from fairrank.engines import Tables
from fairrank.privacy import audits
from fairrank.steps.audit import median, periods
from fairrank.steps.impact import NOT_COUNTED

MEDIANS = ("all", "occupation")


def samples(scored: pa.Table) -> list[pa.Array]:
    """For each of the MEDIANS, the name of each row's sample. The rows have a `ranker` and `occupation`."""
    ranker = scored["ranker"].cast(pa.string())
    return [ranker, pc.binary_join_element_wise(ranker, scored["occupation"], " ")]


def score_counts(scored: pa.Table) -> pa.Table:
    """What the medians are found from."""
    return stacked(median.counts(scored["predicted_score"], sample) for sample in samples(scored))


def outcomes(
    scored: pa.Table, middles: Mapping[str, median.Middle], rankers: int, source: Source, person_buckets: int
) -> Tables:
    """Sends on by person whether each stored score is above each of its medians."""
    outcome = np.full((len(scored), rankers * len(MEDIANS)), NOT_COUNTED, np.int8)
    first_column = scored["ranker"].to_numpy() * len(MEDIANS)
    for place, sample in enumerate(samples(scored)):
        # No score lies between the two middle ones, so the lower will do.
        cut = map_distinct(sample, lambda name: middles[name].low, pa.float64())
        outcome[np.arange(len(scored)), first_column + place] = pc.greater(scored["predicted_score"], cut).to_numpy()
    return {"outcomes": periods.outcomes(Applications(scored, source, {}), outcome, None, person_buckets)}


def tables(
    counts: pa.Table,
    scopes: pa.Table,
    rankers: Sequence[Mapping[str, str]],
    middles: Mapping[str, median.Middle],
    source: Source,
    rare: Mapping[str, Sequence[str]],
) -> dict[str, pa.Table]:
    """Makes `scoring_rates` and `exact_scoring_rates`. Each of the `rankers` has its `model_run_id` and `method`."""
    if not len(counts):
        return {"scoring_rates": counts, "exact_scoring_rates": counts}
    exact = periods.ratios(counts)
    labels = records([{**ranker, "median_of": name} for ranker in rankers for name in MEDIANS])

    def labelled(rows: pa.Table) -> pa.Table:
        return with_columns(rows, **{name: labels[name].take(rows["column"]) for name in labels.column_names})

    medians = []
    for cell in exact.select(["column", "occupation"]).to_pylist():
        ranker, is_of_occupation = divmod(cell["column"], len(MEDIANS))
        middle = middles.get(f"{ranker} {cell['occupation'] or ''}" if is_of_occupation else str(ranker))
        medians.append(middle.median if middle else None)
    return {
        "scoring_rates": labelled(audits.open_rankers(exact, scopes, source, rare, len(labels))),
        "exact_scoring_rates": with_columns(labelled(exact), median=pa.array(medians, pa.float64())),
    }
