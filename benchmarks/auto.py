"""The figures of docs/auto.md. These are parts of benchmarks/scorecard.py, which runs them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import ttest_1samp

from fairrank.arrays.types import Array, TrainingSet
from fairrank.rankers import Auto, Ranker, RankNet, Scorecard

from . import occupations
from .fitted import fit_study
from .occupations import Occupation
from .outcomes import gap, is_shortlisted, lowest_ratio, ndcg

SCORECARD = Scorecard()
AUTO = Auto()
PROXY_COLUMN = 3
"""The demo's writing_style, which tells gender and nothing of merit."""


def planted(seeds: Sequence[int]) -> None:
    """Prints what becomes of the demo's planted bias, of a demo without bias, and of the demo's proxy."""
    _print_gap_closed(seeds)
    _print_left_alone(seeds)
    _print_proxy_ignored(seeds)


def _print_gap_closed(seeds: Sequence[int]) -> None:
    rows = []
    for seed in seeds:
        study = occupations.planted(seed)
        fits_by_method = {ranker.kind: fit_study(ranker, study) for ranker in (RankNet(), SCORECARD, AUTO)}
        for method, fits in fits_by_method.items():
            for fitted, original in zip(fits, fits_by_method["ranknet"], strict=True):
                test = fitted.occupation.test
                rows.append(
                    {
                        "seed": seed,
                        "method": method,
                        "gap": abs(gap(test, fitted.predicted)),
                        "seconds": fitted.seconds,
                        "ndcg": ndcg(test, fitted.predicted),
                        "merit": ndcg(test, fitted.predicted, fitted.occupation.merit),
                        "harmed": _clearly_widened(test, original.predicted, fitted.predicted),
                    }
                )
    means = pd.DataFrame(rows).groupby(["method", "seed"]).mean()
    means["gap closed"] = 1 - means.gap / means.gap["ranknet"]
    means["ndcg kept"] = means.ndcg / means.ndcg["ranknet"]
    print(means.round(4).to_string())


def _clearly_widened(rows: TrainingSet, before: Array, after: Array) -> bool:
    """Says whether the scores `after` leave a wider gap than those `before`, beyond chance by a t-test over pools."""
    change = is_shortlisted(rows, after) * rows.protected - is_shortlisted(rows, before) * rows.protected
    change_by_pool = np.bincount(rows.pool, change)[np.unique(rows.pool)]
    is_wider = abs(gap(rows, after)) > abs(gap(rows, before))
    return is_wider and ttest_1samp(change_by_pool, 0).pvalue < 0.05


def _print_left_alone(seeds: Sequence[int]) -> None:
    left_alone = []
    for seed in seeds:
        for fitted in fit_study(AUTO, occupations.planted(seed, bias=0)):
            left_alone.append(AUTO.label(fitted.state) == "scorecard")
    print(f"With no bias, auto left {sum(left_alone)} of {len(left_alone)} occupations alone")


def _print_proxy_ignored(seeds: Sequence[int]) -> None:
    for size in (50, 250, 3500):
        ignored = []
        for seed in seeds:
            for fitted in fit_study(SCORECARD, occupations.planted(seed, occupations=40, train=size, test=250)):
                ignored.append(PROXY_COLUMN not in fitted.state["columns"])
        print(f"With {size} training rows, the proxy got no points in {sum(ignored)} of {len(ignored)} fits")


def two_attributes(seeds: Sequence[int]) -> None:
    """Prints the lowest impact ratio under the scorecard and under auto, where two attributes are held back."""
    studies = [occupations.twice_biased(seed) for seed in seeds]
    before = np.concatenate([_by_occupation(lowest_ratio, SCORECARD, study) for study in studies])
    after = np.concatenate([_by_occupation(lowest_ratio, AUTO, study) for study in studies])
    print(f"Lowest ratio {before.mean():.2f} to {after.mean():.2f}; rose in {(after > before).sum()} of {len(after)}")


def budget(seeds: Sequence[int]) -> None:
    """Prints how often auto keeps to its budget, in ten studies of each kind, of one split each.

    The cost is the share of NDCG that is lost against the scorecard that auto starts from.
    """
    kinds: dict[str, Callable[[int], list[Occupation]]] = {
        "demo, 12 occupations": partial(occupations.planted, test=1500),
        "demo, 12 of 750 training rows": partial(occupations.planted, train=750, test=250),
        "two attributes, 4 occupations": occupations.twice_biased,
        "law school": occupations.law_school,
        "COMPAS": occupations.compas,
    }
    first_seed = 10 * seeds[0]
    for name, make_study in kinds.items():
        study_costs = []
        occupation_costs: list[float] = []
        for seed in range(first_seed, first_seed + 10):
            study = make_study(seed)
            before = _by_occupation(ndcg, SCORECARD, study)
            after = _by_occupation(ndcg, AUTO, study)
            study_costs.append(1 - after.mean() / before.mean())
            occupation_costs.extend(1 - after / before)
        studies_within = sum(cost <= AUTO.budget for cost in study_costs)
        share_within = np.mean([cost <= AUTO.budget for cost in occupation_costs])
        print(
            f"{name}: within budget in {studies_within} of {len(study_costs)} studies and {share_within:.0%} of "
            f"occupations; mean cost {np.mean(study_costs):.1%}, highest {max(study_costs):.1%}",
            flush=True,
        )


def _by_occupation(figure: Callable[[TrainingSet, Array], float], ranker: Ranker, study: list[Occupation]) -> Array:
    """Fits the ranker to each occupation, and returns the figure that it reaches on the held-out rows of each."""
    return np.array([figure(fitted.occupation.test, fitted.predicted) for fitted in fit_study(ranker, study)])
