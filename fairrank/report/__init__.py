"""A run's findings as one HTML page that fetches nothing."""

from pathlib import Path

from fairrank.lake.sql import Queries
from fairrank.lake.store import Lake
from fairrank.report import formats
from fairrank.report.run import find_run


def render(queries: Queries, run_id: str | None) -> str:
    """The report of a study, an audit or a scoring run; by default, of the study that finished last."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from fairrank.report import audit, charts, figures, notices, scoring, sentences  # A job's last lines need none.

    run = find_run(queries, run_id)
    pages = Environment(loader=PackageLoader(__name__), autoescape=True, undefined=StrictUndefined)
    pages.filters |= formats.FILTERS
    found = {"study": figures.of_study, "audit": audit.of_audit, "score": scoring.of_scoring}[run.kind](run)
    return pages.get_template(f"{run.kind}.html").render(found, run=run, charts=charts, say=sentences, notices=notices)


def write_report(lake: Lake, run_id: str | None, out: Path, exact: bool = False) -> Path:
    from fairrank.report import destination, workbook

    target, queries = destination.checked(out, lake), Queries(lake, exact)
    is_workbook = out.suffix.lower() in destination.WORKBOOKS
    content = workbook.of_audit(queries, run_id) if is_workbook else render(queries, run_id).encode()
    destination.replace(target, content, restricted=exact)
    return out.absolute()
