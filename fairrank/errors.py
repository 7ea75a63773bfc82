"""Failures that a user can act on. Their messages never hold an applicant's value."""


class FairrankError(Exception):
    """A failure with a plain explanation, shown without a traceback."""

    exit_code = 1


class UsageError(FairrankError):
    """A wrong call or configuration."""

    exit_code = 2


class InputError(FairrankError):
    """Input that is refused."""

    exit_code = 3
