"""Conditions on a row's cells: `source.where` and `source.requires`. DuckDB evaluates them on both engines."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import blanked, single, unpacked
from fairrank.errors import InputError, UsageError
from fairrank.features import KINDS
from fairrank.features.base import as_level

Readings = Mapping[str, Mapping[str, Any]]
_SECONDS_A_DAY = 86_400
WHERE = "source.where"
YES_AND_NO = ("yes", "no", "true", "false")
CLOSED: dict[str, Any] = {"enable_external_access": False, "python_enable_replacements": False, "threads": 1}
"""Keeps a condition from reading files or Python's variables."""
QUOTED = re.compile(
    r"""
      `(?P<name>(?:[^`]|``)*)`                  # a name in backticks
    | "[^"]*"                                   # a name in double quotes
    | \b[eE]'(?:[^'\\]|\\.|'')*'                # text with escapes
    | '[^']*'                                   # text
    | (?P<dollars>\$\w*\$).*?(?P=dollars)       # text between dollar signs
    | --[^\n]* | /\*.*?\*/                      # a comment
    """,
    re.VERBOSE | re.DOTALL,
)
CLOCK_WORDS = {"current_date", "current_timestamp"}
"""DuckDB's parser takes these for columns."""


@cache
def columns_in(condition: str, setting: str = WHERE) -> tuple[str, ...]:
    """Returns the columns that a condition names, as it spells them. Refuses anything but one test of one row."""
    tree = _parsed(condition)
    if tree["error"] or len(tree["statements"]) > 1:
        raise UsageError(f"{setting}: {tree.get('error_message', 'give one condition')}")
    nodes = list(_nodes(tree))
    if any(node.get("class") == "SUBQUERY" for node in nodes):
        raise UsageError(f"{setting} tests each row by itself, so it cannot hold a subquery")
    names = [".".join(node["column_names"]) for node in nodes if node.get("class") == "COLUMN_REF"]
    columns = tuple(name for name in dict.fromkeys(names) if name.lower() not in CLOCK_WORDS)
    if not columns:
        raise UsageError(f"{setting} names no column. Put a name in double quotes, and text in single ones.")
    return columns


@cache
def _parsed(condition: str) -> dict[str, Any]:
    with duckdb.connect(config=CLOSED) as duck:
        [(serialised,)] = duck.execute("SELECT json_serialize_sql(?)", [_query(condition)]).fetchall()
    return json.loads(serialised)


def _asked_yes_or_no(condition: str) -> set[str]:
    """The columns that a condition compares with one of YES_AND_NO."""
    columns = set()
    for node in _nodes(_parsed(condition)):
        operands = [operand for operand in (node.get("left"), node.get("right"), *node.get("children", ())) if operand]
        constants = [operand for operand in operands if operand.get("class") == "CONSTANT"]
        # Where a constant keeps its text differs between DuckDB's versions.
        if any(str(field).lower() in YES_AND_NO for part in _nodes(constants) for field in part.values()):
            columns |= {".".join(operand["column_names"]) for operand in operands if "column_names" in operand}
    return columns


def as_written(column: str) -> str:
    """The name of the cell that keeps a tested column as it was before it was respelt."""
    return f"(as written) {column}"


def is_as_written(cell_name: str) -> bool:
    return cell_name.startswith(as_written(""))


def kept(rows: pa.Table, condition: str, cell_names: Mapping[str, str], readings: Readings) -> pa.Table:
    """Returns the rows that meet the condition, and the broken ones, which are for the quarantine. See `met`."""
    is_met = met(rows, condition, cell_names, readings).fill_null(False)
    is_broken = single(rows["problem"]).is_valid()
    return rows.filter(pc.or_(is_met, is_broken))


def met(
    rows: pa.Table, condition: str, cell_names: Mapping[str, str], readings: Readings, setting: str = WHERE
) -> pa.Array:
    """Returns for each row whether it meets the condition, or null where a blank leaves that open.

    The rows also hold each tested cell `as_written`. `cell_names` gives the cell that each name in the condition
    means, since the two may differ in case or spacing. `setting` is the condition's key in the configuration.
    """
    cells = unpacked(rows["cells"], cell_names.values())
    written_cells = unpacked(rows["cells"], map(as_written, cell_names.values()))
    columns = {}
    for name, cell_name in cell_names.items():
        if readings.get(cell_name, {}).get("kind") == "numbers":
            column = _numbers_or_dates(cells[cell_name])
        else:
            column = _with_quoted_words(cells[cell_name], written_cells[as_written(cell_name)], condition)
            if setting != WHERE:
                column = _in_the_conditions_spelling(column, condition, name in _asked_yes_or_no(condition))
        # A column without a type can be compared with anything.
        columns[name] = pa.nulls(len(column)) if column.null_count == len(column) else column
    typed = pa.table(columns)
    with duckdb.connect(config=CLOSED) as duck:
        duck.execute("SET TimeZone = 'UTC'")  # Otherwise each machine would use its own.
        try:
            duck.register("applications", typed)
            # A WHERE clause refuses aggregates and windows, which would see only this piece of the input.
            duck.sql(f"FROM applications WHERE {_expression(condition)}")
            return single(pa.table(duck.sql(_query(condition) + " FROM applications"))[0])
        except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException) as error:
            raise UsageError(f"{setting}: {str(error).splitlines()[0]}") from None
        except duckdb.Error:
            # DuckDB's own message can quote a cell.
            raise InputError(
                f"{rows['source_file'][0]}: {setting} compares a column with a value of another kind"
            ) from None


def _query(condition: str) -> str:
    return f"SELECT {_expression(condition)}"


def _expression(condition: str) -> str:
    # The line break ends a comment.
    return f"({QUOTED.sub(_without_backticks, condition)}\n)::boolean"


def _without_backticks(quoted: re.Match[str]) -> str:
    """Puts a name in backticks into double quotes, which are all that DuckDB knows. Other quoted parts stay."""
    if quoted["name"] is None:
        return quoted[0]
    name = quoted["name"].replace("``", "`")
    return '"' + name.replace('"', '""') + '"'


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Yields every object in a parse tree, at any depth."""
    if isinstance(tree, dict):
        yield tree
        yield from _nodes(list(tree.values()))
    elif isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


def _numbers_or_dates(cells: pa.Array) -> pa.Array:
    """Returns the cells as floats, or as timestamps if more of them can be read as dates."""
    numbers = KINDS["number"].parse(cells)
    days = KINDS["date"].parse(cells)
    seconds = pc.round(pc.multiply(days, _SECONDS_A_DAY)).cast(pa.int64())
    return numbers if numbers.null_count <= days.null_count else seconds.cast(pa.timestamp("s"))


def _with_quoted_words(cells: pa.Array, written: pa.Array, condition: str) -> pa.Array:
    """Returns text cells so that they match the words that the condition quotes.

    `NA` is no gap where the condition asks for it. And pandas writes `True` where Parquet has `true`.
    """
    if cells.type != pa.string():
        return cells
    for word in _quoted_words(condition):
        if word.lower() in ("true", "false"):
            cells = pc.if_else(pc.equal(pc.utf8_lower(cells), word.lower()), word, cells)
        elif word.strip() and written.type == pa.string():
            cells = pc.coalesce(cells, pc.if_else(pc.equal(written, word), written, None))
    return cells


def _in_the_conditions_spelling(cells: pa.Array, condition: str, is_yes_or_no: bool) -> pa.Array:
    """Respells each cell that means a quoted word. Nobody is knocked out for `yes` or `Y` in the place of `Yes`.

    Where a yes or no is asked, another answer, such as `Pending`, leaves the question open.
    """
    if cells.type != pa.string():
        return cells
    levels = KINDS["category"].parse(cells)
    answers = KINDS["boolean"].parse(cells)
    words = _quoted_words(condition)
    is_quoted = pc.is_in(cells, pa.array(words, pa.string()))
    for word in words:
        if word.lower() in YES_AND_NO:
            means_it = pc.equal(answers, KINDS["boolean"].parse(pa.array([word]))[0])
        else:
            means_it = pc.equal(levels, as_level(word))
        cells = pc.if_else(pc.and_not(means_it.fill_null(False), is_quoted), word, cells)
    if is_yes_or_no:
        return blanked(cells, pc.and_not(answers.is_null(), pc.is_in(cells, pa.array(words, pa.string()))))
    return cells


def _quoted_words(condition: str) -> list[str]:
    return sorted({quoted[0][1:-1] for quoted in QUOTED.finditer(condition) if quoted[0].startswith("'")})
