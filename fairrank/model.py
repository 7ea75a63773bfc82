"""The trained ranker that a Python user holds."""

from typing import Any

import pandas as pd

from fairrank.methods import Method
from fairrank.pipeline import callers_data, score
from fairrank.report import explanation
from fairrank.trained import TrainedMethod


class Model:
    """A trained ranker. `study.model(name)` and `fairrank.load_model(lake, run, name)` give one."""

    def __init__(self, trained: TrainedMethod) -> None:
        self.trained = trained

    @property
    def method(self) -> Method:
        """The method's name and settings."""
        return self.trained.method

    @property
    def run_id(self) -> str | None:
        """The study that trained it."""
        return self.trained.run_id

    @property
    def occupations(self) -> list[str]:
        """The occupations that have a fit of their own. People of any other are ranked by a pooled ranker."""
        return self.trained.occupations

    @property
    def estimates_group(self) -> bool:
        """Whether the score holds a guess of who is protected, in any occupation."""
        return self.trained.estimates_group

    def rank(self, data: Any, allow_sensitive: bool = False, **source: Any) -> pd.DataFrame:
        """Ranks new applicants within their pools.

        Args:
            data: A pandas, Arrow or Spark table, or a path, with the id, occupation, pool and features.
            allow_sensitive: Needed by a method that reads each person's group, as a re-ranker does, or estimates it.
            **source: How a file is written, such as `decimal=","`, or other paths for `join` and `documents`.
                `encoder` names another place for the model's encoder.

        Returns:
            The columns of the table `scores`, in the order of the input. For a Spark table, a Spark DataFrame.

        Raises:
            InputError: A row cannot be ranked, or a column is missing, changed its unit or is unusable throughout.
        """
        return score.without_lake(self.trained, data, "scores", allow_sensitive, source)

    def explain(self, data: Any, allow_sensitive: bool = False, **source: Any) -> pd.DataFrame:
        """Says what each feature adds to each applicant's score.

        A scorecard's points are exact. A network has none, so it gets a Shapley estimate, marked in `estimate`.

        Args:
            data: As for `rank`, like the other arguments. Give whole pools: points are set against the pool's.

        Returns:
            The columns of the table `reasons`. In pandas, `words` has each row in a recruiter's words.
        """
        return score.without_lake(self.trained, data, "reasons", allow_sensitive, source)

    def evidence(self, data: Any, allow_sensitive: bool = False, **source: Any) -> pd.DataFrame:
        """Says which of the job's requirements each applicant meets, with the quotes that show it.

        Args:
            data: As for `rank`, like the other arguments.

        Returns:
            The columns of the table `evidence`. It has no rows if the study had no `job`.
        """
        return score.without_lake(self.trained, data, "evidence", allow_sensitive, source)

    def explain_one(self, data: Any, id: Any, allow_sensitive: bool = False, **source: Any) -> str:
        """Says in words what counted for and against one person in their pool, and how far they are from the top.

        Args:
            data: As for `rank`, like the other arguments. Give the person's whole pool.
            id: The person's value in the id column.
        """
        person = str(id)
        scores = callers_data.pools_of(person, self.rank(data, allow_sensitive, **source))
        reasons = callers_data.pools_of(person, self.explain(data, allow_sensitive, **source))
        is_reranked = self.method.reranker is not None
        evidence = None
        if self.trained.description.source.job:
            evidence = callers_data.pools_of(person, self.evidence(data, allow_sensitive, **source))
        return explanation.of_tables(person, scores, reasons, evidence, self.trained.description.k, is_reranked)

    def __repr__(self) -> str:
        features = ", ".join(f"{name} ({kind})" for name, kind in self.trained.description.kinds.items())
        blind = "not blind" if self.method.reranker or self.estimates_group else "blind"
        return (
            f"<Model {self.method.name} of run {self.run_id}: {blind}, "
            f"fitted to {len(self.occupations):,} occupations, reads {features}>"
        )
