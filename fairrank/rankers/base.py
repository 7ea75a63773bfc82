"""The contract of a ranker."""

from abc import abstractmethod
from typing import ClassVar

from fairrank.arrays.types import Array, Fit, Settings, State, TrainingSet


class Ranker(Settings):
    """A ranker holds only its settings. What it learns is a `State`, which is passed back to it."""

    kind: str
    per_occupation: bool = False
    learns: ClassVar[bool] = True
    is_open: ClassVar[bool] = False
    """Whether its `curves` go into an open table."""
    reads_given: ClassVar[bool] = False
    """Whether it reads the column `source.given` in place of the features."""
    reads_job: ClassVar[bool] = False
    """Whether it reads only the features that say how well someone meets the job."""

    @property
    def is_fixed(self) -> bool:
        """Whether it ranks by a rule that needs no fit, and so serves any occupation."""
        return self.reads_given or self.reads_job

    @property
    def explains(self) -> bool:
        """Whether its score is a sum of points by feature."""
        return False

    @property
    def starts_from(self) -> "Ranker | None":
        """The ranker whose fit on all occupations `fit_occupation` wants as `pooled`."""
        return None

    @property
    def refines(self) -> "Ranker | None":
        """The ranker whose fit on the same rows `refine` wants. A study that has both makes that fit once."""
        return None

    @abstractmethod
    def fit(self, rows: TrainingSet) -> Fit:
        """Learns from the rows of one occupation, or of all."""

    def fit_occupation(self, rows: TrainingSet, pooled: State | None, k: int) -> Fit:
        """Fits one occupation, for a shortlist of k. `pooled` was learnt on the first columns of `rows`."""
        return self.fit(rows)

    def refine(self, first_fit: Fit, rows: TrainingSet, k: int) -> Fit:
        """Gives what `fit_occupation` would, from the fit of the ranker that this one `refines`."""
        raise NotImplementedError

    @abstractmethod
    def predict(self, state: State, features: Array) -> Array:
        """Returns a score for each row, where higher is better. A score depends on that row alone."""

    def points(self, state: State, features: Array) -> Array | None:
        """Returns rows × columns of points that add up to `predict`, or None if the score is not such a sum."""
        return None

    def curves(self, state: State) -> list[tuple[int, Array, Array]] | None:
        """Returns each column that has points, with its scaled knots and the points there. None as for `points`."""
        return None

    def label(self, state: State) -> str:
        """Returns the name of what really ranks with this state."""
        return self.kind

    def estimates_group(self, state: State) -> bool:
        """Whether the score holds a guess of who is protected."""
        return "offset" in state
