"""What `erase` says about the file of ids."""

from tests.commands import only_embedded


@only_embedded
def test_readmit_counts_a_person_once_although_their_id_has_two_forms(own_study, tmp_path):
    """An accent that is typed as a character of its own is barred both so and joined to its letter."""
    ids_file = tmp_path / "ids.txt"
    ids_file.write_text("Rene\u0301e\n", "utf-8")
    own_study.command("erase", "--ids", ids_file)
    ids_file.write_text("Rene\u0301e\nnever erased\n", "utf-8")
    assert own_study.command("erase", "--ids", ids_file, "--readmit").out.startswith("1 of 2 ids had been barred")
