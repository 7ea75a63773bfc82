"""The changes that `auto` can try. Each is cross-validated at rising strengths, and refitted at the chosen one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fairrank.arrays.group_model import FOLDS, deal_folds, fit_group_model, probability
from fairrank.arrays.types import Array, Fit, State, TrainingSet
from fairrank.preprocessors.quantile_repair import QuantileRepair
from fairrank.rankers.auto import reshaping
from fairrank.rankers.auto.trials import Validation
from fairrank.rankers.ranknet.exposure import ExposureRankNet
from fairrank.rankers.ranknet.offset import fit_offset
from fairrank.rankers.ranknet.ranker import RankNet
from fairrank.rankers.scorecard import curves

STRENGTHS: dict[str, Array] = {
    "offset": np.geomspace(0.05, 50, 80),
    "exposure": np.array([0.01, 0.03, 0.1, 0.3]),
    "quantile_repair": np.array([1.0, 2.0, 4.0]),
}
Path = Iterator[tuple[float, Array]]
"""For rising strengths, each row's score from a change that was learnt without that row."""


@dataclass(frozen=True)
class Candidates:
    scorecard: State
    rows: TrainingSet
    validation: Validation
    network: RankNet

    def path(self, name: str) -> Path:
        folds = _folds(self.rows)
        held = [folds == fold for fold in range(FOLDS)]
        if name == "scorecard":
            return self._reshaped(held)
        if (gap := self.validation.before().gap) is None:
            return iter(())  # The others know only the protected group and the rest.
        return self._offsets(held, -np.sign(gap)) if name == "offset" else self._networks(held, name)

    def fit(self, name: str, strength: float) -> Fit:
        if name == "scorecard":
            points = reshaping.segment_points(self.scorecard, self.rows.features)
            path = self._search(points, np.ones(len(self.rows), dtype=bool))
            return Fit(reshaping.rescaled(self.scorecard, next(found for at, found in path if at == strength)))
        if name == "offset":
            spread = curves.total(self.scorecard, self.rows.features).std()
            return Fit(self.scorecard | fit_offset(self.rows, strength * spread))
        return self._train(name, strength, self.rows)

    def _search(self, points: Array, chosen: Array) -> Iterator[tuple[float, Array]]:
        members, rivals, chance = self.validation.members, self.validation.rivals, self.validation.chance
        return reshaping.search(points[chosen], self.rows.pool[chosen], members[:, chosen], rivals, chance[chosen])

    def _reshaped(self, held: list[Array]) -> Path:
        points = reshaping.segment_points(self.scorecard, self.rows.features)
        for steps in zip(*(self._search(points, ~fold) for fold in held), strict=True):
            yield steps[0][0], _joined([points @ factors for _, factors in steps], held)

    def _offsets(self, held: list[Array], direction: float) -> Path:
        features, guess = self.rows.features, np.empty(len(self.rows))
        for fold in held:
            guess[fold] = probability(fit_group_model(features[~fold], self.rows.protected[~fold]), features[fold])
        baseline = curves.total(self.scorecard, features)
        for strength in direction * STRENGTHS["offset"]:
            yield float(strength), baseline + strength * baseline.std() * guess

    def _networks(self, held: list[Array], name: str) -> Path:
        for strength in STRENGTHS[name]:
            fits = [self._train(name, strength, self.rows.take(~fold)) for fold in held]
            if any(fit.status == "skipped" for fit in fits):
                return
            yield float(strength), _joined([self.network.predict(fit.state, self.rows.features) for fit in fits], held)

    def _train(self, name: str, strength: float, rows: TrainingSet) -> Fit:
        if name == "exposure":
            settings = self.network.model_dump(exclude={"kind", "per_occupation"})
            return ExposureRankNet(**settings, strength=strength).fit(rows)
        rows = replace(rows, group=rows.protected, group_names=("other", "protected"))
        repair = QuantileRepair(strength=strength)
        [fit] = repair.fit([rows])
        return fit if fit.status == "skipped" else self.network.fit(repair.prepare(fit.state, rows))


def _folds(rows: TrainingSet) -> Array:
    """Whole pools where there are enough, so that one model ranks each pool, as it will in use."""
    _, pool, sizes = np.unique(rows.pool, return_inverse=True, return_counts=True)
    if 2 * FOLDS * sizes.max() > len(rows):
        return deal_folds(rows.group, rows.seed)
    return deal_folds(sizes, rows.seed)[pool]


def _joined(scores: list[Array], held: list[Array]) -> Array:
    """Each row's score from the fold that held it out. The folds' scales differ, and their rows may meet in a pool."""
    return np.select(held, [(score - score.mean()) / max(score.std(), 1e-12) for score in scores])
