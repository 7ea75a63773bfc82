import pytest

from fairrank.config import Config, checked, load_config
from fairrank.config.names import ALTERNATIVES, group_of, groups_of, is_gender
from fairrank.errors import UsageError
from fairrank.lake.tables import check_name, lake_location

GOOD = """dataset: law
source:
  kind: table
  path: law.csv
  occupation: region
  score: ZFYA
  features: [LSAT, UGPA]
  sensitive: [sex, race]
"""


@pytest.fixture
def load(tmp_path):
    def load(*overrides, text=GOOD, encoding="utf-8"):
        (tmp_path / "c.yaml").write_text(text, encoding)
        return load_config(str(tmp_path / "c.yaml"), overrides)

    return load


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("source.featurs=[a]", "source: unknown key 'featurs'; did you mean 'features'"),
        ("splits.cont=3", "did you mean 'count'"),
        ("methods=[lrf]", "did you mean 'lfr'"),
        ("methods=[{name: x, preprocessor: {kind: lfr, az: 2}}]", "did you mean 'a_z'"),
        ("methods=[{name: lfr, preprocessor: ifair}]", "built-in name"),
        ("methods=[{name: 'x; drop'}]", "pattern"),
        ("methods=[lfr, lfr]", "twice"),
        ("source.features=[LSAT, ' Sex']", "cannot be both sensitive and a feature"),
        ("source.features=[zfya]", "cannot be both score and a feature"),
        ("source.pool=race", "cannot be both sensitive and pool"),
        ("source.sensitive_path=eeo.csv", "give id too"),
        ("protected.rase=[x]", "did you mean 'race'"),
        ("splits.test_share=1", "less than 1"),
        ("catalog=a`b", "pattern"),
        ("ranker.kind=exposure", "holds the settings of ranknet"),
        ("seed", "expected key.path=value"),
    ],
)
def test_a_wrong_setting_is_named(load, override, message):
    with pytest.raises(UsageError, match=message):
        load(override)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "dataset: again", "line 9: the key 'dataset' is given twice"),
        (GOOD + "k: [10", "line 9"),
        (GOOD + "seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
        ("a: &a [1]\nb: *a", "aliases"),
        ("a: " + "[" * 5000, "nested too deeply"),
        ("#" * 1_000_001, "at most 1 MB"),
        ("", "expected keys"),
    ],
    ids=range(7),
)
def test_a_wrong_file_is_named(load, text, message):
    with pytest.raises(UsageError, match=f"c.yaml.*{message}"):
        load(text=text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load(text=GOOD.replace("\n", "\r\n"), encoding=encoding) == load()


def test_protected_names_one_attribute_or_all(load):
    both = ("protected.a=x", "protected.b=y")
    assert load("source.sensitive=[a, b]", *both).protected_attribute == "a × b"
    with pytest.raises(UsageError, match="one attribute or all"):
        load("source.sensitive=[a, b, c]", *both)


def test_values_stay_as_typed(load):
    config = load("protected.race=[No, 007]", "source.path=/data/a #1: b.csv")
    assert (config.protected["race"], config.source.path) == (("No", "007"), "/data/a #1: b.csv")


def test_own_methods_share_fits_and_survive_being_stored(load):
    strict = "{name: strict, preprocessor: {kind: lfr, a_z: 5}, reranker: det_greedy}"
    config = load(f"methods=[fair_p50, {strict}, auto]", "budget=0.02", "ranker.hidden=[4]")
    assert [config.learner(method) for method in config.methods] == ["original", "original", "strict", "auto"]
    assert (config.method("auto").ranker.budget, config.method("strict").ranker.hidden) == (0.02, (4,))
    assert checked(Config, config.model_dump(mode="json"), "stored") == config


def test_the_papers_protocol_is_the_default_for_its_data():
    config = load_config("xing", ["source.path=x"])
    assert (config.splits.test_share, config.threshold, config.clip, len(config.methods)) == (0.4, 0, False, 7)


@pytest.mark.parametrize(
    "refusal",
    [
        "",
        "Decline To Self Identify",
        "I don’t wish to answer",
        "I do not want to answer",
        "Prefer not to say",
        "I would prefer not to say",
        "NA",
        "\\N",
        "Decline to Self Identify (United States of America)",
        "I do not wish to provide this information",
        "N/A",
        "Prefers not to say",
        "Decline to Self-Identify / Unknown",
        "Wish not to answer",
        "Not collected",
        "Don't know",
        "-",
    ],
)
def test_refusals_are_unknown(refusal):
    assert group_of(refusal, True, {}) is None


def test_spellings_of_a_group_are_one_and_only_whole_values_match():
    assert {group_of(value, True, {}) for value in ("F", "female", " Female ", f"F{ALTERNATIVES}woman")} == {"female"}
    assert group_of("Not Hispanic or Latino", False, {}) == "not hispanic or latino"
    assert group_of("Other/Unknown", False, {}) == "other/unknown"
    assert group_of("trans female", True, {}) == "trans female"
    assert group_of(f"F{ALTERNATIVES}M", True, {}) is None
    assert [group_of(value, True, {"1": "F", "9": None}) for value in ("1.0", "9")] == ["female", None]


def test_letters_are_genders_only_in_a_genders_column():
    assert not is_gender("Race", {"W", "B", "M"})
    assert is_gender("applicant_sex", {"W", "M"}) and is_gender("G", {"F", "Male"})


def test_airflows_run_id_is_accepted():
    assert check_name("run id", "scheduled__2027-01-04T00:00:00+00:00").endswith("+00:00")


@pytest.mark.parametrize("name", ["a'b", "a/b", "a b", "50%", "é", "", "..", "a\n", "x" * 101])
def test_other_run_ids_are_refused(name):
    with pytest.raises(UsageError, match="is refused"):
        check_name("run id", name)


@pytest.mark.parametrize("path", ["/a%20b", "/a*", "/a[1]", "/a`b", "/a:b"])
def test_a_lake_path_that_readers_would_disagree_on_is_refused(path):
    with pytest.raises(UsageError, match="cannot hold"):
        lake_location(path)


def test_several_answers_are_one_group_and_a_label_with_a_comma_stays_whole():
    same = {
        "black; white": ["Black|White", "White, Black", "white ; black", "White/Black", "White • Black"],
        "asian; black": ["['Black' 'Asian']", "{Black,Asian}", "[Asian, Black]", "('Black', 'Asian')"],
        "asian, not hispanic; black": ['{Black,"Asian, not Hispanic"}'],
        "[18, 25]": ["[18, 25]"],
        "asian, not hispanic": ["Asian, not Hispanic", "asian, not hispanic.", "Asian, not Hispanic|Decline to state"],
        "asian, not hispanic; white": ["White, Asian, not Hispanic", "Asian, not Hispanic|White"],
        "maori; sami": ["Sami, Maori", "Maori, Sami"],
        "asian (chinese; indian)": ["Asian (Chinese; Indian)"],
        "hispanic/latino": ["Hispanic/Latino"],
        "asian": ["Asian"],
    }
    expected = {cell: name for name, cells in same.items() for cell in cells}
    assert groups_of(expected, False, {}) == expected
    assert set(groups_of(["Male", "Male.", "Ｍａｌｅ", "ma\u200ble", "M|man"], True, {}).values()) == {"male"}
    assert groups_of(["1,2", "2"], False, {"1": "Black", "2": "White"}) == {"1,2": "black; white", "2": "white"}
