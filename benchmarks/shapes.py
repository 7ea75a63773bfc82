"""Generated applicants in the shapes that the timings vary: many rows, occupations or features, and long résumés."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from fairrank.config.sources import DemoSource
from fairrank.methods import DEFAULT_METHODS
from fairrank.sources import demo

BLOCKS_A_FILE = 5
FEATURES = ["test_score", "experience", "education", "writing_style"]
SOURCE = {"id": "id", "occupation": "occupation", "pool": "pool", "score": "score", "sensitive": ["gender"]}
LOPSIDED = {"occupations": 200, "zipf": 1.3}
"""The largest occupation has about a third of the rows."""
PAPER = {"methods": f"[{', '.join(DEFAULT_METHODS)}]", "ranker__per_occupation": "false"}
"""The paper's seven methods, with its one network for all occupations."""
VOCABULARY = 20_000


class Generated(NamedTuple):
    data: Path
    """A folder of Parquet files."""
    config: Path


def generated(folder: Path, applicants: int, more_features: int = 0, resume_words: int = 0, **shape: Any) -> Generated:
    """Writes the demo's applicants, with a configuration for them. `shape` holds further keys of the demo's source."""
    source = DemoSource.model_validate({"applicants": applicants, **shape})
    data = folder / "data"
    data.mkdir(parents=True)
    blocks = range(-(-applicants // demo.BLOCK))
    added: dict[str, Any] = {}
    for start in blocks[::BLOCKS_A_FILE]:
        tables = []
        for number in blocks[start : start + BLOCKS_A_FILE]:
            columns = demo.block(source, number)
            rng = np.random.default_rng([source.seed, number])
            added = _more_features(columns["test_score"], more_features, rng)
            if resume_words:
                added["resume"] = _resumes(len(columns["id"]), resume_words, rng)
            tables.append(pa.table(columns | added))
        pq.write_table(pa.concat_tables(tables), data / f"{start}.parquet")
    keys = SOURCE | {"kind": "table", "path": str(data), "features": [*FEATURES, *added]}
    config = folder / "config.yaml"
    config.write_text(yaml.dump({"dataset": "generated", "source": keys}))
    return Generated(data, config)


def _more_features(test_score: np.ndarray, count: int, rng: np.random.Generator) -> dict[str, Any]:
    """As in a wide export, half are numbers, a quarter say yes or no, and a quarter are categories.

    One in five goes with the test score, and the others are noise.
    """
    features: dict[str, Any] = {}
    for number in range(count):
        values = rng.normal(size=len(test_score)) + (0.5 * test_score if number % 5 == 0 else 0)
        if number % 4 < 2:
            features[f"measure {number}"] = values.round(2)
        elif number % 4 == 2:
            features[f"answer {number}"] = np.where(values > 0.5, "Yes", "No")
        else:
            features[f"choice {number}"] = np.array(["north", "east", "west"])[np.digitize(values, [-0.5, 0.5])]
    return features


def _resumes(count: int, words: int, rng: np.random.Generator) -> list[str]:
    """Sentences of made-up words, which are as unequally common as real ones."""
    letters = np.array(list("bdfglmnprstvaeiou"))
    vocabulary = np.array(["".join(word) for word in np.random.default_rng(0).choice(letters, (VOCABULARY, 7))], object)
    vocabulary[5::12] += "."
    frequency = 1 / np.arange(10, VOCABULARY + 10)
    return [" ".join(vocabulary[row]) for row in rng.choice(VOCABULARY, (count, words), p=frequency / frequency.sum())]
