"""Impact ratios of a real outcome."""

from fairrank.config import Config, checked
from fairrank.lake.store import Lake
from fairrank.sources.registry import READERS
from fairrank.stages.impact import impact_ratios, outcome_counts

from .context import Run, open_run
from .ingest import read_source
from .validate import screen


def audit(lake: Lake, config: Config, run_id: str, outcome: str) -> None:
    source = config.source
    order = source.score_order if outcome == source.score else ()
    changed = source.model_dump() | {"score": outcome, "score_order": order, "features": (), "kinds": {}}
    config = config.model_copy(update={"source": checked(type(source), changed, "--outcome")})

    def job(run: Run) -> None:
        good, _, records = screen(run, read_source(run))
        run.write(impact_ratios=impact_ratios(outcome_counts(good, config)), **records)

    with open_run(lake, run_id, config) as run:
        settings = config.model_dump(mode="json", include={"dataset", "source", "as_of", "max_bad_share"})
        inputs = READERS[source.kind].inputs(lake.spark, config.source)
        run.log.require_same("audit", settings, inputs)
        run.execute([("audit", job)], settings, inputs)
