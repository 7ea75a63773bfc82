"""How time and memory grow with the shape of the input. Usage: python -m benchmarks.growth [CASE ...]

Each case times a study and then `score` of the same people, on a smaller input and on a larger one.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .measure import ENGINES
from .shapes import FEATURES, LOPSIDED, generated
from .timed_jobs import run_cases, score, study

LEAN = {"methods": "[scorecard]", "splits__count": 1}
"""With `original`, which every study has."""


def compare(folder: Path, shapes: list[dict[str, Any]], engines: Iterable[str] = ENGINES, **keys: object) -> None:
    inputs = [generated(folder / str(number), **shape) for number, shape in enumerate(shapes)]
    for engine in engines:
        studies = [study(data.with_name(engine), config, engine, **keys) for data, config in inputs]
        scorings = [score(data.with_name(engine), data, "scorecard", engine) for data, _ in inputs]
        for command, (smaller, larger) in {"run": studies, "score": scorings}.items():
            print(f"{command}, {engine}: {larger.against(smaller)}\n  {smaller}\n  {larger}", flush=True)


def features(folder: Path) -> None:
    """10,000 applicants with 124 features and with 496, by the default methods."""
    shapes = [{"more_features": count - len(FEATURES)} for count in (124, 496)]
    compare(folder, [shape | {"applicants": 10_000, "occupations": 4} for shape in shapes])


def occupations(folder: Path) -> None:
    """5,000 occupations of 50 applicants, and 20,000."""
    compare(folder, [{"applicants": 50 * count, "occupations": count, "zipf": 0} for count in (5000, 20_000)], **LEAN)


def one_pool(folder: Path) -> None:
    """One pool of 100,000, and one of a million, by the default methods."""
    compare(folder, [{"applicants": size, "occupations": 1, "pool_size": size} for size in (100_000, 1_000_000)])


def resumes(folder: Path) -> None:
    """5,000 applicants with résumés of 500 words, and of 5,000."""
    compare(folder, [{"applicants": 5000, "occupations": 4, "resume_words": words} for words in (500, 5000)], **LEAN)


def ten_million(folder: Path) -> None:
    """A million applicants and ten million, by the default methods on Spark."""
    compare(folder, [LOPSIDED | {"applicants": size} for size in (1_000_000, 10_000_000)], engines=["spark"])


if __name__ == "__main__":
    run_cases(features, occupations, one_pool, resumes, ten_million)
