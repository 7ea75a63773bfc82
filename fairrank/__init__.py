"""Make the ranking of job applicants fairer, and see whether it worked."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairrank.api import Results, Study, audit, load_model, match, study
    from fairrank.errors import FairrankError, InputError, UsageError
    from fairrank.model import Model

__all__ = [
    "FairrankError",
    "InputError",
    "Model",
    "Results",
    "Study",
    "UsageError",
    "audit",
    "load_model",
    "match",
    "study",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line and Spark's workers load only what they need."""
    if name not in __all__:
        raise AttributeError(f"module 'fairrank' has no attribute {name!r}")
    if name.endswith("Error"):
        module = "errors"
    elif name == "Model":
        module = "model"
    else:
        module = "api"
    return getattr(import_module(f"fairrank.{module}"), name)


def __dir__() -> list[str]:
    return __all__
