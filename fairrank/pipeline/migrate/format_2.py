"""Mends what a lake of format 2 shows of single people: rare names of groups, and exact figures of recurring runs."""

import json
import re
import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import records, with_columns
from fairrank.config.sources import SOURCES, Source
from fairrank.lake import removal
from fairrank.lake.runlog import RunLog, open_counts
from fairrank.lake.store import Lake
from fairrank.lake.tables import tables
from fairrank.metrics.base import UNKNOWN_NAME
from fairrank.metrics.impact import ratios as impact_ratios
from fairrank.pipeline.migrate.rare_groups import RESTRICTED, RareNames, merge_in_study, rare_group_rows
from fairrank.privacy import audits, monitoring, noise, rare_names
from fairrank.steps.score.drift import FALSE_ALARMS

LEAST_TELLING_DRIFT = 1e-6
"""A smaller change says too little about the unit that it was measured in."""


def from_format_2(lake: Lake, logs: Sequence[RunLog]) -> None:
    """Rewrites every run's tables as a new run would have stored them, and deletes the files that held the old rows."""
    # First, and in one commit: the open tables that show which names are rare are about to change.
    if not lake.exists("rare_groups"):
        lake.replace("rare_groups", records([row for log in logs for row in rare_group_rows(log)]))
    for log in logs:
        _migrate_run(log)
    if len(lake.fetch("erasures", ["run_id"])):
        removal.forget_names(lake, ())  # A name without a known holder may be that of someone who was erased.
    # The replaced files hold what is now restricted.
    for name, table in tables().items():
        if table.access == "open" or name in RESTRICTED:
            lake.vacuum(name)


def _migrate_run(log: RunLog) -> None:
    rare = rare_names.by_column(log.lake.records("rare_groups", run_id=log.run_id))
    log_before = repr(log.rows)
    if "audit" in log.rows:
        _migrate_audit(log, rare)
    elif "score" in log.rows:
        _migrate_scoring(log)
    elif rare:
        merge_in_study(log, rare)
    for job in log.rows.values():
        if job["error"]:
            # The message for a misspelt group listed all the others.
            job["error"] = re.sub(r"(unknown group '.*?'); .*", r"\1", job["error"], flags=re.DOTALL)
    # The migration from format 1 leaves its changes to the log unsaved.
    if repr(log.rows) != log_before or log.lake.format() == 1:
        log.save()


def _migrate_audit(log: RunLog, rare: RareNames) -> None:
    """Moves an audit's exact figures to the restricted tables, and leaves noisy ones in the open."""
    source = _stored_source(log, "audit")
    facts = log.reading("audit").get("audit", {})
    # The keys of the noise came from the people, whom an audit does not store. Counts alone could be guessed.
    salt = secrets.token_hex()

    _blur_ratios_and_funnel(log, source, facts.get("above", 0), rare, salt)
    quality = _exact_with_below_promise(log, "realised")
    if len(quality):
        log.lake.replace("realised", monitoring.realised(quality), run_id=log.run_id)
    shortlists = _with_people(_exact_with_below_promise(log, "realised_impact"))
    if len(shortlists):
        log.lake.replace("realised_impact", _blurred_shortlists(shortlists, source, rare, salt), run_id=log.run_id)
    if "median" in facts:
        _blur_facts(log, facts, salt)

    job = log.rows["audit"]
    if job["row_counts"]:
        job["row_counts"] = open_counts("audit", job["row_counts"])
    _drop_counts_of_unknown(log, source)


def _blur_ratios_and_funnel(log: RunLog, source: Source, above: float, rare: RareNames, salt: str) -> None:
    """Rewrites `impact_ratios` and `funnel` with noise. Who got beyond the stage `above` is selected."""
    ratios = _with_people(_exact_rows(log, "impact_ratios"))
    funnel = _with_people(_exact_rows(log, "funnel"))
    if not len(ratios):
        return
    if len(funnel):
        scopes = _scopes(funnel.filter(pc.field("step") == 1), source, salt)
        names = ["impact_ratios", "funnel"]
    else:
        # Format 1 had no funnel, and so no steps to keep in line.
        scopes = _scopes(ratios, source, salt)
        source = source.model_copy(update={"score_order": ()})
        names = ["impact_ratios"]
    open_tables = audits.open_tables(ratios, funnel, scopes, source, above, rare)
    for name in names:
        log.lake.replace(name, open_tables[name], run_id=log.run_id)


def _blur_facts(log: RunLog, facts: dict[str, Any], salt: str) -> None:
    """Moves an audit's exact facts, such as its median, from the run log to their restricted table."""
    log.lake.replace("exact_audit_facts", records([facts]), run_id=log.run_id)
    open_facts = audits.open_facts(facts, noise.key_of(salt), spread=0)
    unchanged = ("scored",) if open_facts["is_score"] else ("scored", "above")
    open_facts |= {name: facts[name] for name in unchanged if name in facts}
    log.rows["audit"]["reading"] = json.dumps(log.reading("audit") | {"audit": open_facts})


def _blurred_shortlists(exact: pa.Table, source: Source, rare: RareNames, salt: str) -> pa.Table:
    """Returns the open rows of `realised_impact`. Each ranker's get their noise, and keep what the study promised."""
    ranker_keys = ["model_run_id", "method", "k"]
    group_keys = ["occupation", "attribute", "group_name"]
    by_ranker = exact.to_pandas().groupby(ranker_keys)
    open_frames = []
    for ranker, rows in by_ranker:
        of_ranker = with_columns(exact.take(rows.index.to_numpy()), column=0)
        scopes = with_columns(_scopes(of_ranker, source, salt), column=0)
        blurred = audits.open_rankers(of_ranker, scopes, source, rare, len(by_ranker)).to_pandas()
        promises = rows[[*group_keys, "promised", "promised_low", "promised_high"]].drop_duplicates(group_keys)
        blurred = blurred.merge(promises, how="left")
        open_frames.append(blurred.assign(**dict(zip(ranker_keys, ranker, strict=True))))
    return pa.Table.from_pandas(pd.concat(open_frames), preserve_index=False)


def _migrate_scoring(log: RunLog) -> None:
    """Moves a scoring run's exact drift to the restricted table, and leaves in the open what a new run would."""
    _drop_counts_of_unknown(log, _stored_source(log, "score"))
    exact = _exact_rows(log, "drift")
    if not len(exact):
        return
    drift = exact.to_pandas()
    drift["deviation"] = _training_deviation(drift)
    # The value that moved most was named even where one person decided that.
    drift.loc[(drift.statistic == "share") & ~drift.drifted, "observed"] = np.nan
    log.lake.replace("drift", monitoring.drift(pa.Table.from_pandas(drift), FALSE_ALARMS), run_id=log.run_id)


def _training_deviation(drift: pd.DataFrame) -> pd.Series:
    """Recovers each row's standard deviation in training. It was not stored, but `value` is the change in its units."""
    deviation = ((drift.observed - drift.trained) / drift.value).abs().where(drift.value.abs() > LEAST_TELLING_DRIFT)
    widest = deviation.groupby([drift.feature, drift.statistic]).transform("max")
    return deviation.where(drift.occupation.notna(), deviation.clip(upper=widest)).fillna(widest)


def _exact_rows(log: RunLog, table: str) -> pa.Table:
    """Returns the run's rows of an open table's restricted twin. If it has none, the open rows are copied there."""
    exact = log.lake.fetch(f"exact_{table}", run_id=log.run_id)
    if len(exact):
        return exact
    open_rows = log.lake.fetch(table, run_id=log.run_id)
    if len(open_rows):
        log.lake.replace(f"exact_{table}", open_rows, run_id=log.run_id)
    return open_rows


def _exact_with_below_promise(log: RunLog, table: str) -> pa.Table:
    """As `_exact_rows`, and stores the column `below_promise` with them."""
    exact = _exact_rows(log, table)
    if len(exact):
        exact = with_columns(exact, below_promise=pc.less(exact["high"], exact["promised"]))
        log.lake.replace(f"exact_{table}", exact, run_id=log.run_id)
    return exact


def _with_people(exact: pa.Table) -> pa.Table:
    """Returns the groups' rows with `people` and `effect`, which the noise needs and which were not stored."""
    exact = exact.filter(pc.field("group_name").is_valid())
    if not len(exact):
        return exact
    rows = exact.to_pandas().fillna({"applicants": 0, "selected": 0})
    applicants = rows.applicants.to_numpy()
    return with_columns(
        exact, applicants=applicants, selected=rows.selected.to_numpy(), people=applicants, effect=_design_effect(rows)
    )


def _design_effect(rows: pd.DataFrame) -> np.ndarray:
    """Recovers how many applications said as much as one person's, for each row of impact ratios.

    It shows in how much wider the stored intervals are than those of independent applications. The groups that are
    compared with each other share their median.
    """
    keys = rows.reindex(columns=["step", "model_run_id", "method", "occupation", "period", "attribute"]).astype(str)
    scope = keys.groupby(list(keys)).ngroup().to_numpy()
    known = ((rows.group_name != UNKNOWN_NAME) & rows.ratio.notna()).to_numpy()
    applicants = rows.applicants.clip(lower=1).to_numpy()
    independent = impact_ratios(scope, known, applicants, rows.selected.to_numpy(), np.ones(len(rows)))
    with np.errstate(divide="ignore", invalid="ignore"):
        effect = (np.log(rows.high / rows.low) / np.log(independent["high"] / independent["low"])) ** 2
    median_effect = effect.where(np.isfinite(effect)).groupby(scope).transform("median")
    return median_effect.fillna(1).clip(lower=1).to_numpy()


def _scopes(exact: pa.Table, source: Source, salt: str) -> pa.Table:
    """Rebuilds what `audits.scopes` gives, the size and noise key of each occupation and period, from stored rows."""
    rows = exact.to_pandas().reindex(columns=[*audits.SCOPE, "attribute", "applicants"])
    rows[audits.SCOPE] = rows[audits.SCOPE].astype("string").fillna("")
    # The groups of any one attribute add up to everybody.
    of_one_attribute = rows[rows.attribute == source.sensitive[0]]
    sizes = of_one_attribute.groupby(audits.SCOPE).applicants.sum().clip(lower=1)
    scopes: list[dict[str, Any]] = [
        {
            "occupation": occupation,
            "period": period,
            "key": noise.key_of(salt, occupation, period),
            "applications": size,
            "people": size,
        }
        for (occupation, period), size in sizes.items()
    ]
    return records(scopes)


def _drop_counts_of_unknown(log: RunLog, source: Source) -> None:
    """Drops the checks of the sensitive columns from `validation_results`: they count who gave no group."""
    checks = log.lake.fetch("validation_results", run_id=log.run_id)
    is_sensitive = pc.is_in(checks["column_name"], pa.array(source.sensitive, pa.string()))
    if pc.any(is_sensitive).as_py():
        log.lake.replace("validation_results", checks.filter(pc.invert(is_sensitive)), run_id=log.run_id)


def _stored_source(log: RunLog, job: str) -> Source:
    stored = json.loads(log.rows[job]["config"])["source"]
    return SOURCES[stored["kind"]].from_stored(stored)
