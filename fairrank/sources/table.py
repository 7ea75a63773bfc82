"""An employer's own export: text files, workbooks, Parquet, a Delta table or a catalog table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

import pyarrow as pa
from delta.tables import DeltaTable
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, BinaryType, MapType, StringType, StructType

from fairrank.cells import cell
from fairrank.config.names import ALTERNATIVES
from fairrank.config.sources import TableSource
from fairrank.errors import InputError, UsageError
from fairrank.locations import local_path
from fairrank.sources.files import FileSystem, escaped, fingerprints, parse_files, with_cells
from fairrank.sources.identity import with_digest_ids
from fairrank.sources.tabular import canonical, check_size, header_key, read_file


def inputs(spark: SparkSession, source: TableSource) -> dict[str, str]:
    found = _catalog_inputs(spark, source) if source.table else {}
    for location in filter(None, (source.path, source.sensitive_path)):
        system = FileSystem(spark, location)
        found |= (
            {location: _version(DeltaTable.forPath(spark, system.uri))}
            if system.is_delta()
            else fingerprints(system.files())
        )
    return found


def read(spark: SparkSession, source: TableSource, recorded: Mapping[str, str]) -> DataFrame:
    """Delta tables are read at the versions that `inputs` recorded, whatever was committed since."""
    text = [name for name in source.text_columns if not (source.sensitive_path and name in source.sensitive)]
    if source.table:
        rows = _typed(
            _catalog_table(_reader(spark, recorded, source.table), source),
            source.table,
            source,
            text,
            source.value_columns,
        )
    else:
        rows = _located(spark, recorded, str(source.path), source, text, source.value_columns)
    if source.id is None:
        content = [source.occupation, source.pool, *source.features, source.score]
        return with_digest_ids(rows, [name for name in content if name], source.sensitive)
    rows = rows.withColumn("candidate_id", cell(source.id))
    return _with_attributes(spark, recorded, rows, source) if source.sensitive_path else rows


def _reader(spark: SparkSession, recorded: Mapping[str, str], name: str) -> DataFrameReader:
    version = re.match(r"Delta version (\d+)", recorded.get(name, ""))
    return spark.read.option("versionAsOf", version[1]) if version else spark.read


def _with_attributes(
    spark: SparkSession, recorded: Mapping[str, str], rows: DataFrame, source: TableSource
) -> DataFrame:
    """Someone who is absent from the second file is of unknown group."""
    key = source.sensitive_id or str(source.id)
    # The sheet is the main file's.
    second = _located(
        spark,
        recorded,
        str(source.sensitive_path),
        source.model_copy(update={"sheet": None}),
        [key, *source.sensitive],
        [],
    )
    answers = [
        (F.lit(name), F.array_join(F.array_sort(F.collect_set(cell(name))), ALTERNATIVES)) for name in source.sensitive
    ]
    attributes = second.groupBy(cell(key).alias("candidate_id")).agg(
        F.create_map(*(part for pair in answers for part in pair)).alias("attributes")
    )
    both = F.map_concat("cells", F.coalesce("attributes", F.create_map()))
    return rows.join(attributes, "candidate_id", "left").withColumn("cells", both).drop("attributes")


def _located(
    spark: SparkSession,
    recorded: Mapping[str, str],
    location: str,
    source: TableSource,
    text: Sequence[str],
    values: Sequence[str],
) -> DataFrame:
    system = FileSystem(spark, location)
    if system.is_delta():
        return _typed(
            _reader(spark, recorded, location).format("delta").load(system.uri), location, source, text, values
        )
    files = system.files()
    if not system.is_parquet(files[0]):
        for file in files:
            check_size(file.name, file.size)
        return parse_files(
            spark, files, lambda name, data: read_file(name, data, text, values, source), [*text, *values]
        )

    for file in files:
        # Every row keeps its file's name, in tables that are not restricted.
        folders = {header_key(part.partition("=")[0]) for part in file.name.split("/") if "=" in part}
        if revealed := [name for name in (source.id, *source.sensitive) if name and header_key(name) in folders]:
            raise InputError(f"{location}: its folder names hold {revealed[0]!r}; write it without that partition")
        if re.search(r"/[_.][^/]*$|/[^/]*:[^/]*$", file.name) or (local_path(location) and ":" in file.name):
            raise InputError(f"{file.name}: Spark reads no Parquet whose name starts with _ or . or holds a colon")
        if not system.is_parquet(file):
            raise InputError(f"{file.name}: a Parquet input must hold only Parquet files")
    reader = spark.read.option("mergeSchema", "true")
    if files[0].name.startswith(f"{location}/") and "=" in files[0].name.removeprefix(location):
        reader = reader.option("basePath", system.uri)  # Folders such as `year=2027` are columns.
    table = reader.parquet(*(escaped(file.name) for file in files))
    name = F.url_decode(F.replace(F.col("_metadata.file_path"), F.lit("+"), F.lit("%2B")))
    place = (F.regexp_replace(name, "^file:/*", "/"), F.col("_metadata.row_index") + 1)
    return _typed(table, location, source, text, values, place)


def _typed(
    table: DataFrame,
    name: str,
    source: TableSource,
    text: Sequence[str],
    values: Sequence[str],
    place: tuple[Column, Column] | None = None,
) -> DataFrame:
    """A table with types of its own. Only its text columns can hold numbers in some local spelling."""
    columns, to_respell = [], []
    for position, wanted in enumerate([*text, *values]):
        matches = [field for field in table.schema if header_key(field.name) == header_key(wanted)]
        if len(matches) != 1:
            hint = "".join(f"; did you mean {near!r}?" for near in get_close_matches(wanted, table.columns, n=1))
            raise InputError(
                f"{name}: " + (f"several columns are named {wanted!r}" if matches else f"no column {wanted!r}{hint}")
            )
        if isinstance(matches[0].dataType, ArrayType | MapType | StructType | BinaryType):
            raise InputError(
                f"{name}: the column {wanted!r} is of type {matches[0].dataType.typeName()}, not a single value"
            )
        value = F.col("`" + matches[0].name.replace("`", "``") + "`")
        if isinstance(matches[0].dataType, StringType):
            value = F.nullif(F.btrim(value, F.lit(" \t\r\n\u00a0")), F.lit(""))
            to_respell += [(position, wanted)] if wanted in values else []
        elif wanted in text and matches[0].dataType.typeName() in ("double", "float"):
            # pandas stores a column of whole numbers with gaps as floats.
            value = F.when(value == value.try_cast("long"), value.try_cast("long").cast("string")).when(
                ~F.isnan(value), value.cast("string")
            )
        columns.append(value.cast("string").alias(f"c{position}"))
    file, row = place or (F.lit(name), F.lit(None))
    rows = table.select(
        *columns,
        file.alias("source_file"),
        row.cast("long").alias("row_number"),
        F.lit(None).cast("string").alias("problem"),
    )

    def respell(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for position, wanted in to_respell:
                batch = batch.set_column(
                    position, f"c{position}", canonical(batch[position], source, f"{name}, column {wanted!r}")
                )
            yield batch

    return with_cells(rows.mapInArrow(respell, rows.schema) if to_respell else rows, [*text, *values])


def _catalog_table(reader: DataFrameReader, source: TableSource) -> DataFrame:
    try:
        table = reader.table(str(source.table))
        return table.where(source.where) if source.where else table
    except AnalysisException as error:
        raise UsageError(f"source.table or source.where: {str(error).split(' SQLSTATE')[0]}") from None


def _catalog_inputs(spark: SparkSession, source: TableSource) -> dict[str, str]:
    rows, name = _catalog_table(spark.read, source), str(source.table)
    if spark.catalog.getTable(name).tableType not in ("VIEW", "TEMPORARY"):
        try:
            return {name: _version(DeltaTable.forName(spark, name))}
        except AnalysisException:
            pass  # Not a Delta table.
    count, digest = rows.select(
        F.count("*"), F.sum(F.xxhash64(F.to_json(F.struct("*"))).cast("decimal(38,0)"))
    ).collect()[0]
    return {name: f"{count} rows, digest {digest}"}


def _version(table: DeltaTable) -> str:
    return f"Delta version {table.history(1).collect()[0].version} of table {table.detail().collect()[0].id}"
