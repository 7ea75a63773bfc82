import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairrank.config.sources import TableSource
from fairrank.engines.embedded import EmbeddedEngine
from fairrank.errors import InputError
from fairrank.sources.inputs import Inputs
from fairrank.sources.table import TableReader


@pytest.mark.parametrize("folder", ["Race%2FEthnicity=Asian", "Candidate%20ID=007"])
def test_an_escaped_folder_name_may_not_hold_an_attribute_or_an_id(tmp_path, folder):
    (tmp_path / folder).mkdir()
    applicants = pa.table({"Candidate ID": ["007"], "job": ["nurse"], "Race/Ethnicity": ["Asian"]})
    pq.write_table(applicants, tmp_path / folder / "a.parquet")
    source = TableSource(path=str(tmp_path), id="Candidate ID", occupation="job", sensitive=["Race/Ethnicity"])
    with pytest.raises(InputError, match="its folder names hold"):
        TableReader(source).read(Inputs(EmbeddedEngine()), {})
