"""Failures that a user can act on. Their messages never hold an applicant's value."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType

ERASED = "erased on request"
"""The reason in quarantine for a row whose person was erased."""
DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded|File too large")
# An error raised on an executor arrives as the text of its traceback.
FROM_EXECUTOR = re.compile(
    r"^fairrank\.errors\.(?P<kind>InputError|UsageError|StorageError|FairrankError): (?P<message>.*)$", re.MULTILINE
)
SPARK_ENDED = re.compile(r"SparkContext (was|has been) shut ?down|stopped SparkContext|Answer from Java side is empty")
SAFE_CAUSES = ("No space left on device", "Permission denied", "OutOfMemoryError", "No FileSystem for scheme")
"""Phrases that can be taken from another library's message, since they quote nothing."""
SPARK_ERROR_CLASS = re.compile(r"\[([A-Z][A-Z_.]{5,})\]")
EXCEPTION_NAME = re.compile(r"^[\w.]*?(\w+(?:Error|Exception)):", re.MULTILINE)


class FairrankError(Exception):
    """A failure with a plain explanation, shown without a traceback."""

    exit_code = 1


class UsageError(FairrankError):
    """A wrong call or configuration."""

    exit_code = 2


class InputError(FairrankError):
    """Input that is refused."""

    exit_code = 3
    absent_columns: Mapping[str, str | None] = MappingProxyType({})
    """If it lacks columns: each of them, with a similar one that it has."""


class StorageError(FairrankError):
    """An object store's failure. Its own message is left out, because that can quote a key's id or a signed URL."""

    def __init__(self, location: str, cause: str = "", refused: bool = False) -> None:
        super().__init__(f"{location}: {cause}" if cause else location)
        self.refused = refused
        """Whether the store might let somebody else in."""


def row_location(source_file: str, row_number: int | None) -> str:
    """Says where a row came from. A Delta or catalog table has no row numbers."""
    return f"{source_file}, row {row_number}" if row_number else source_file


def explained(error: BaseException) -> FairrankError:
    """Turns any failure into one that is safe to show. Spark's and other libraries' messages can quote a cell."""
    if isinstance(error, FairrankError):
        return error
    text = str(error)
    if from_executor := FROM_EXECUTOR.search(text):
        kinds = {kind.__name__: kind for kind in (InputError, UsageError, StorageError, FairrankError)}
        kind = kinds[from_executor["kind"]]
        return kind(from_executor["message"])
    if isinstance(error, OSError) and error.filename and error.strerror:
        return FairrankError(f"{error.filename}: {error.strerror}")
    if SPARK_ENDED.search(text) or type(error).__name__ == "Py4JNetworkError":
        return FairrankError("Spark ended during the job: it was stopped, killed or out of memory")
    for cause in SAFE_CAUSES:
        if cause in text:
            return FairrankError(f"The job failed: {cause}")
    return FairrankError(
        f"The job failed with {', '.join(_error_names(error))}. "
        "--verbose shows the details, which may quote applicants' values."
    )


def _error_names(error: BaseException) -> list[str]:
    """Returns the error's type, and from its text Spark's first error class and the last exception's name."""
    text = str(error)
    first_error_class = SPARK_ERROR_CLASS.findall(text)[:1]
    last_exception = EXCEPTION_NAME.findall(text)[-1:]
    return list(dict.fromkeys([type(error).__name__, *first_error_class, *last_exception]))


@contextmanager
def writing_to(target: str) -> Iterator[None]:
    """Turns a full disk during the block into an error that says what was being written."""
    try:
        yield
    except FairrankError:
        raise
    except Exception as error:
        cause = DISK_FULL.search(str(error))
        if cause and not FROM_EXECUTOR.search(str(error)):
            raise FairrankError(f"Could not write to {target}: {cause[0]}") from error
        raise


@contextmanager
def without_values() -> Iterator[None]:
    """Strips a failure during the block of any message that could quote a cell. Its traceback stays."""
    try:
        yield
    except Exception as error:
        raise explained(error).with_traceback(error.__traceback__) from None
