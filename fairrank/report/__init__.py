"""A run's findings as one HTML page that fetches nothing.

`study`, `audit` and `scoring` read what a page shows, and the template of the run's kind lays it out.
"""

from pathlib import Path
from typing import Any

from fairrank.lake.sql import Queries
from fairrank.lake.store import Lake
from fairrank.progress import showing
from fairrank.report import formats
from fairrank.report.run import find_run


def template(name: str) -> Any:
    """One of the pages in templates/. All that is put into it is escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(loader=PackageLoader(__name__), autoescape=True, undefined=StrictUndefined)
    pages.filters |= formats.FILTERS
    return pages.get_template(name)


@showing("report")
def render(queries: Queries, run_id: str | None) -> str:
    """The report of a study, an audit or a scoring run; by default, of the study that finished last."""
    # These are slow to import, and a job that only prints its summary needs none of them.
    from fairrank.report import audit, charts, notices, scoring, sentences, study

    run = find_run(queries, run_id)
    readers = {"study": study.page_variables, "audit": audit.page_variables, "score": scoring.page_variables}
    variables = readers[run.kind](run)
    return template(f"{run.kind}.html").render(variables, run=run, charts=charts, say=sentences, notices=notices)


@showing("dossier")
def write_dossier(lake: Lake, study: str, method: str | None, out: Path, exact: bool = False) -> Path:
    """Writes the dossier of the study that has this id or alias."""
    from fairrank.pipeline.promote import resolved
    from fairrank.report import destination, dossier, notices, sentences

    target = destination.with_suffix_in(out, destination.PAGES, "a dossier is written to a file that ends in .html")
    destination.require_outside_tables(target, lake)
    queries = Queries(lake, exact)
    promotion = resolved(lake, study)
    run = find_run(queries, promotion.run_id)
    variables = dossier.page_variables(run, method or promotion.method, may_be_pinned=study == promotion.run_id)
    page = template("dossier.html").render(variables, run=run, say=sentences, notices=notices)
    destination.replace(target, page.encode(), restricted=exact)
    return out.absolute()


def write_report(lake: Lake, run_id: str | None, out: Path, exact: bool = False) -> Path:
    """Writes a run's page, or an audit's workbook if `out` ends in .xlsx. `exact` reads the restricted tables."""
    from fairrank.report import destination, workbook

    target = destination.checked(out, lake)
    queries = Queries(lake, exact)
    is_workbook = out.suffix.lower() in destination.WORKBOOKS
    content = workbook.of_audit(queries, run_id) if is_workbook else render(queries, run_id).encode()
    destination.replace(target, content, restricted=exact)
    return out.absolute()
