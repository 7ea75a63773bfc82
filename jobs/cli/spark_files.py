"""Commands that name the files which a plain spark-submit needs."""

from typing import Annotated

from typer import Option

from fairrank.jobs.cli.options import APPLICATION_FILE, startup


def jars(s3: Annotated[bool, Option("--s3", help="Also the connector for S3.")] = False) -> None:
    """Fetch Delta's jars if need be, and list them."""
    from fairrank.engines.spark.jars import delta_jars, s3_jars
    from fairrank.engines.spark.launch import callers_settings

    settings = callers_settings(startup.spark_options)
    paths = delta_jars(settings)
    if s3:
        paths += s3_jars(settings)
    # With FAIRRANK_JARS, both lists are that one folder's.
    print(*dict.fromkeys(paths), sep="\n")


def application() -> None:
    """Print the file to give to a plain spark-submit."""
    print(APPLICATION_FILE)
