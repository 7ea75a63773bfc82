"""CIF-Rank (Yang, Loftus and Stoyanovich): move training rows to what they would be in the reference group.

In the paper's causal model (section 3 and figure 1), the group G acts on the score Y directly, and through those of the
features X that are mediators. For each group against the reference:

    direct effect      G → Y        the group's coefficient in a regression of Y on G and X
    indirect effect    G → X → Y    the group's gap in a mediator, times that mediator's coefficient
    total effect                    the direct effect plus all indirect ones

The paper estimates these with R's mma. With linear models they have a closed form, which is used here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import chdtrc, stdtr

from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.preprocessors.base import TOO_FEW_GROUPS, Preprocessor

LEAST_VARIANCE = 1e-18
"""Keeps rounding noise from looking significant when the score is an exact formula."""
COLLINEAR_BELOW = 1e-7
"""A feature adds nothing if the columns before it leave no more than this share of it."""


class _Regression(NamedTuple):
    """For each column of a least-squares fit."""

    coefficients: Array
    t_statistics: Array


class CifRank(Preprocessor):
    kind: str = "cif_rank"
    significance: float = Field(default=0.1, gt=0, le=1)
    """The level of both tests that a mediator must pass."""
    mediators: tuple[str, ...] | None = None
    """The features to take as mediators. With None, the tests choose them."""

    def fit(self, sets: Sequence[TrainingSet]) -> list[Fit]:
        return [self._estimate_effects(rows) for rows in sets]

    def prepare(self, state: State, rows: TrainingSet) -> TrainingSet:
        """The counterfactual rows: each mediator less its group's gap, and the score less its group's total effect."""
        group_name = np.array([*rows.group_names, ""])[rows.group]  # UNKNOWN, being -1, reads the empty name.
        is_member = group_name[:, None] == state["groups"]
        features = rows.features.copy()
        features[:, state["mediators"]] -= is_member @ state["gaps"]
        return replace(rows, features=features, score=rows.score - is_member @ state["total"])

    def effects(self, state: State, rows: TrainingSet, score_range: float) -> Iterator[dict[str, Any]]:
        mediators = [rows.feature_names[column] for column in state["mediators"]]
        for place, group in enumerate(state["groups"]):
            indirect_effects = list(zip(mediators, state["indirect"][place], strict=True))
            # Without any mediator, the group still gets a row for its direct effect.
            for mediator, indirect in indirect_effects or [(None, 0.0)]:
                yield {
                    "group_name": str(group),
                    "reference_group": str(state["reference"]),
                    "mediator": mediator,
                    "direct_effect": score_range * state["direct"][place],
                    "indirect_effect": score_range * indirect,
                    "total_effect": score_range * state["total"][place],
                    "score_range": score_range,
                }

    @property
    def named_features(self) -> tuple[str, ...]:
        return self.mediators or ()

    def _estimate_effects(self, rows: TrainingSet) -> Fit:
        """The mediation analysis of one occupation. The numbers are those of the steps in docs/methods.md."""
        groups = rows.comparable_groups()
        if len(groups) < 2:
            return Fit.skipped(TOO_FEW_GROUPS)
        reference = _reference_group(rows, groups)
        others = sorted(set(groups) - {reference})
        rows = rows.take(np.isin(rows.group, groups))
        x = rows.features
        y = rows.score
        # G is an intercept, and then a 0/1 column for each group but the reference.
        g = np.column_stack([np.ones(len(rows)), rows.group[:, None] == others])
        g_width = g.shape[1]
        usable = _independent_columns(g, x)
        if len(rows) <= g_width + len(usable):
            return Fit.skipped("too few training rows for a regression on this many features and groups")
        named = [column for column in usable if self._is_named(rows, column)]

        # 1. X → Y: keep the features that predict the score, given the group and the other features.
        t_statistics = _regress(np.column_stack([g, x[:, usable]]), y).t_statistics[g_width:]
        p_values = dict(zip(usable, chdtrc(1, t_statistics**2), strict=True))
        kept = [column for column in usable if p_values[column] < self.significance or column in named]

        # 2. G → X: a kept feature is a mediator if some group predicts it.
        on_group = {column: _regress(g, x[:, column]) for column in kept}
        if self.mediators is None:
            freedom = len(rows) - g_width
            mediators = [column for column in kept if _least_p_value(on_group[column], freedom) < self.significance]
        else:
            mediators = named

        # 3. The effects. `gaps` and `indirect` are groups × mediators.
        coefficients = _regress(np.column_stack([g, x[:, kept]]), y).coefficients
        coefficient_of = dict(zip(kept, coefficients[g_width:], strict=True))
        gaps_by_mediator = [on_group[column].coefficients[1:] for column in mediators]
        gaps = np.array(gaps_by_mediator).reshape(len(mediators), len(others)).T
        indirect = gaps * [coefficient_of[column] for column in mediators]
        # 4. With no mediator, the whole gap in the score is taken as direct.
        direct = coefficients[1:g_width] if mediators else _regress(g, y).coefficients[1:]
        return Fit(
            {
                "reference": np.array(rows.group_names[reference]),
                "groups": np.array([rows.group_names[group] for group in others]),
                "kept": np.array(kept, dtype=int),
                "mediators": np.array(mediators, dtype=int),
                "gaps": gaps,
                "direct": direct,
                "indirect": indirect,
                "total": direct + indirect.sum(axis=1),
            }
        )

    def _is_named(self, rows: TrainingSet, column: int) -> bool:
        """Whether the column's feature is among `mediators`. A category's columns are called `feature=level`."""
        if not self.mediators:
            return False
        return rows.feature_names[column].split("=")[0] in self.mediators


def _reference_group(rows: TrainingSet, groups: list[int]) -> int:
    """The configured reference if it is among the comparable `groups`, or else the first, which is the largest."""
    return next((group for group in groups if rows.group_names[group] == rows.reference), groups[0])


def _regress(design: Array, target: Array) -> _Regression:
    """Least squares by QR. The design's columns are independent, and fewer than its rows."""
    triangle = np.asarray(np.linalg.qr(np.column_stack([design, target]), mode="r"))
    inverse = np.linalg.inv(triangle[:-1, :-1])
    coefficients = inverse @ triangle[:-1, -1]
    residual_length = triangle[-1, -1]
    variance = max(residual_length**2 / (len(target) - design.shape[1]), LEAST_VARIANCE)
    standard_errors = np.sqrt(variance * (inverse**2).sum(axis=1))
    return _Regression(coefficients, coefficients / standard_errors)


def _least_p_value(on_group: _Regression, freedom: int) -> float:
    """The two-sided p-value of the group that differs most clearly from the reference."""
    largest_t = np.abs(on_group.t_statistics[1:]).max()
    return 2 * stdtr(freedom, -largest_t)


def _independent_columns(group_columns: Array, features: Array) -> list[int]:
    """The features that are not constant, nor fixed by the group and the features before them."""
    group_width = group_columns.shape[1]
    directions = np.empty((group_width + features.shape[1], len(features)))
    directions[:group_width] = np.linalg.qr(group_columns)[0].T
    independent: list[int] = []
    for column, values in enumerate(features.T):
        basis = directions[: group_width + len(independent)]
        unexplained = values - (basis @ values) @ basis
        length = np.linalg.norm(unexplained)
        if length > COLLINEAR_BELOW * max(1.0, float(np.linalg.norm(values))):
            directions[len(basis)] = unexplained / length
            independent.append(column)
    return independent
