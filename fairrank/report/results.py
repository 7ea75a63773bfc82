"""A study's means over all occupations, and each method's differences from `original`."""

from dataclasses import dataclass

from fairrank.report.run import Row, Run


@dataclass(frozen=True)
class Results:
    run: Run
    summary: list[Row]
    """The rows of the view `summary`."""
    overall: list[Row]
    """Rows of `comparisons`, each with `worse_in`: the number of occupations whose own verdict is worse."""

    def means(self, method: str | None, k: int | None = None) -> Row | None:
        """A method's means at k, which is by default the study's first."""
        k = k or self.run.k
        return next((row for row in self.summary if row["method"] == method and row["k"] == k), None)

    def change(self, method: str | None, metric: str, k: int | None = None, attribute: str | None = None) -> Row | None:
        """A method's difference from `original`. Only the parity gap has one for each attribute."""
        k = k or self.run.k
        attribute = attribute or self.run.attribute
        for row in self.overall:
            if row["method"] != method or row["metric"] != metric or row["k"] not in (None, k):
                continue
            if metric != "parity_gap" or row["attribute"] == attribute:
                return row
        return None

    @property
    def other_attributes(self) -> list[str]:
        """The attributes that have a parity gap, besides the one that says who is protected."""
        attributes = {row["attribute"] for row in self.overall if row["metric"] == "parity_gap"}
        return sorted(attributes - {self.run.attribute})


def of(run: Run) -> Results:
    """Reads a study's results."""
    overall = run.rows(
        """SELECT *, count(*) FILTER (verdict = 'worse' AND occupation IS NOT NULL)
             OVER (PARTITION BY method, metric, k, attribute) AS worse_in
           FROM comparisons WHERE run_id = $1 QUALIFY occupation IS NULL AND delta IS NOT NULL"""
    )
    return Results(run, run.rows("SELECT * FROM summary WHERE run_id = $1"), overall)
