import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from fairrank.columns import unpacked


@pytest.mark.parametrize("seed", range(20))
def test_a_map_is_unpacked_as_arrow_looks_its_keys_up(seed):
    """With null maps and values, absent keys, keys in any order, and a slice of a longer column."""
    rng = np.random.default_rng(seed)

    def random_map():
        keys = rng.permutation(list("abcde"))[: rng.integers(6)].tolist()
        return None if rng.random() < 0.2 else {key: rng.choice([None, rng.normal()]) for key in keys}

    column = pa.array([random_map() for _ in range(rng.integers(30))], pa.map_(pa.string(), pa.float64()))[seed % 3 :]
    names = ["d", "a", "absent"]
    assert unpacked(column, names) == {name: pc.map_lookup(column, name, "first") for name in names}
