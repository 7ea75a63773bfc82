"""Mends what a lake of format 2 shows of single people: rare names of groups, and exact figures of recurring runs."""

import json
import re
import secrets
from collections.abc import Mapping, Sequence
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
from fairrank.metrics.impact import ratios
from fairrank.pipeline.migrate import rare_groups as migrate_names
from fairrank.privacy import audits, monitoring, noise, rare_names
from fairrank.steps.score.drift import FALSE_ALARMS

Rare = Mapping[str, Sequence[str]]


def from_format_2(lake: Lake, logs: Sequence[RunLog]) -> None:
    # First, and in one commit: the open tables that show which names are rare are about to change.
    if not lake.exists("rare_groups"):
        lake.replace("rare_groups", records([row for log in logs for row in migrate_names.rare_groups(log)]))
    for log in logs:
        rare = rare_names.by_column(lake.records("rare_groups", run_id=log.run_id))
        before = repr(log.rows)
        if "audit" in log.rows:
            _audit(log, rare)
        elif "score" in log.rows:
            _scoring(log)
        elif rare:
            migrate_names.pool_in_study(log, rare)
        for job in log.rows.values():
            # The message for a misspelt group listed all the others.
            job["error"] = job["error"] and re.sub(r"(unknown group '.*?'); .*", r"\1", job["error"], flags=re.DOTALL)
        if repr(log.rows) != before or lake.format() == 1:
            log.save()
    if len(lake.fetch("erasures", ["run_id"])):
        removal.forget_names(lake, ())
    # The replaced files hold what is now restricted.
    for name, table in tables().items():
        if table.access == "open" or name in migrate_names.RESTRICTED:
            lake.vacuum(name)


def _audit(log: RunLog, rare: Rare) -> None:
    lake, run_id = log.lake, log.run_id
    source = _source(log, "audit")
    reading = log.reading("audit")
    facts = reading.get("audit", {})
    # The keys of the noise came from the people, whom an audit does not store. Counts alone could be guessed.
    salt = secrets.token_hex()

    ratios, funnel = (_with_people(_exact(log, name)) for name in ("impact_ratios", "funnel"))
    if len(ratios):
        scope_sums = _scopes(funnel.filter(pc.field("step") == 1) if len(funnel) else ratios, source, salt)
        # Format 1 had no funnel, and so no steps to keep in line.
        measured = source if len(funnel) else source.model_copy(update={"score_order": ()})
        shown = audits.open_tables(ratios, funnel, scope_sums, measured, facts.get("above", 0), rare)
        for name in ("impact_ratios", "funnel") if len(funnel) else ("impact_ratios",):
            lake.replace(name, shown[name], run_id=run_id)

    if len(quality := _with_below_promise(log, "realised")):
        lake.replace("realised", monitoring.realised(quality), run_id=run_id)
    if len(shortlists := _with_people(_with_below_promise(log, "realised_impact"))):
        lake.replace("realised_impact", _shortlists(shortlists, source, rare, salt), run_id=run_id)

    if "median" in facts:
        lake.replace("exact_audit_facts", records([facts]), run_id=run_id)
        shown_facts = audits.open_facts(facts, noise.key_of(salt), spread=0)
        kept = ("scored",) if shown_facts["is_score"] else ("scored", "above")
        shown_facts |= {name: facts[name] for name in kept if name in facts}
        log.rows["audit"]["reading"] = json.dumps(reading | {"audit": shown_facts})
    counts = log.rows["audit"]["row_counts"]
    log.rows["audit"]["row_counts"] = counts and open_counts("audit", counts)
    _drop_counts_of_unknown(log, source)


def _shortlists(exact: pa.Table, source: Source, rare: Rare, salt: str) -> pa.Table:
    """`realised_impact`."""
    ranker = ["model_run_id", "method", "k"]
    promises = ["occupation", "attribute", "group_name", "promised", "promised_low", "promised_high"]
    by_ranker, shown = exact.to_pandas().groupby(ranker), []
    for names, rows in by_ranker:
        table = exact.take(rows.index.to_numpy())
        blurred = audits.open_shortlists(table, _scopes(table, source, salt), source, rare, len(by_ranker)).to_pandas()
        blurred = blurred.merge(rows[promises].drop_duplicates(promises[:3]), "left")
        shown.append(blurred.assign(**dict(zip(ranker, names, strict=True))))
    return pa.Table.from_pandas(pd.concat(shown), preserve_index=False)


def _scoring(log: RunLog) -> None:
    _drop_counts_of_unknown(log, _source(log, "score"))
    if not len(exact := _exact(log, "drift")):
        return
    rows = exact.to_pandas()
    # The standard deviation of training was not stored, but `value` is the change in units of it.
    deviation = ((rows.observed - rows.trained) / rows.value).abs().where(rows.value.abs() > 1e-6)
    widest = deviation.groupby([rows.feature, rows.statistic]).transform("max")
    rows["deviation"] = deviation.where(rows.occupation.notna(), deviation.clip(upper=widest)).fillna(widest)
    # The value that moved most was named even where one person decided that.
    rows.loc[(rows.statistic == "share") & ~rows.drifted, "observed"] = np.nan
    log.lake.replace("drift", monitoring.drift(pa.Table.from_pandas(rows), FALSE_ALARMS), run_id=log.run_id)


def _exact(log: RunLog, table: str) -> pa.Table:
    """The run's restricted rows. Where they were pruned or never kept, the open rows become them."""
    exact = log.lake.fetch(f"exact_{table}", run_id=log.run_id)
    if not len(exact) and len(exact := log.lake.fetch(table, run_id=log.run_id)):
        log.lake.replace(f"exact_{table}", exact, run_id=log.run_id)
    return exact


def _with_below_promise(log: RunLog, table: str) -> pa.Table:
    if len(exact := _exact(log, table)):
        exact = with_columns(exact, below_promise=pc.less(exact["high"], exact["promised"]))
        log.lake.replace(f"exact_{table}", exact, run_id=log.run_id)
    return exact


def _with_people(exact: pa.Table) -> pa.Table:
    """Adds what the noise needs and was not stored. The design effect shows in the width of the stored intervals."""
    exact = exact.filter(pc.field("group_name").is_valid())
    if not len(exact):
        return exact
    rows = exact.to_pandas().fillna({"applicants": 0, "selected": 0})
    compared = rows.reindex(columns=["step", "model_run_id", "method", "occupation", "period", "attribute"]).astype(str)
    scope = compared.groupby(list(compared)).ngroup().to_numpy()
    known = ((rows.group_name != UNKNOWN_NAME) & rows.ratio.notna()).to_numpy()
    alone = ratios(scope, known, rows.applicants.clip(lower=1).to_numpy(), rows.selected.to_numpy(), np.ones(len(rows)))
    with np.errstate(divide="ignore", invalid="ignore"):
        effect = (np.log(rows.high / rows.low) / np.log(alone["high"] / alone["low"])) ** 2
    effect = effect.where(np.isfinite(effect)).groupby(scope).transform("median").fillna(1).clip(lower=1)
    counts = {name: rows[name].to_numpy() for name in ("applicants", "selected")}
    return with_columns(exact, **counts, people=counts["applicants"], effect=effect.to_numpy())


def _scopes(exact: pa.Table, source: Source, salt: str) -> pa.Table:
    """As `audits.scopes`, from the rows of one outcome."""
    rows = exact.to_pandas().reindex(columns=[*audits.SCOPE, "attribute", "applicants"])
    rows[audits.SCOPE] = rows[audits.SCOPE].astype("string").fillna("")
    sizes = rows[rows.attribute == source.sensitive[0]].groupby(audits.SCOPE).applicants.sum().clip(lower=1)
    scopes: list[dict[str, Any]] = [
        {
            "occupation": name,
            "period": period,
            "key": noise.key_of(salt, name, period),
            "applications": size,
            "people": size,
        }
        for (name, period), size in sizes.items()
    ]
    return records(scopes)


def _drop_counts_of_unknown(log: RunLog, source: Source) -> None:
    checks = log.lake.fetch("validation_results", run_id=log.run_id)
    of_groups = pc.is_in(checks["column_name"], pa.array(source.sensitive, pa.string()))
    if pc.any(of_groups).as_py():
        log.lake.replace("validation_results", checks.filter(pc.invert(of_groups)), run_id=log.run_id)


def _source(log: RunLog, job: str) -> Source:
    stored = json.loads(log.rows[job]["config"])["source"]
    return SOURCES[stored["kind"]].from_stored(stored)
