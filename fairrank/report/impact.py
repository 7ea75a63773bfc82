"""The impact ratios that a page shows, for each subject: a study's method, or an audit's outcome."""

from fairrank.report.run import Row, Run

MOST_GROUPS = 60
"""In the table over all occupations."""
MOST_FLAGS = 10
"""In the table of flags within occupations."""

# The run's ratios at the depth $2, each beside the ratio that the method $3 has for the same group.
WITH_CONTROL = """WITH at_depth AS (SELECT * FROM impact_ratios WHERE run_id = $1 AND k IS NOT DISTINCT FROM $2),
    ratios AS (
      SELECT at_depth.*, control.ratio AS control_ratio
      FROM at_depth LEFT JOIN (SELECT * FROM at_depth WHERE subject = $3) control
      ON at_depth.occupation IS NOT DISTINCT FROM control.occupation
        AND at_depth.attribute = control.attribute AND at_depth.group_name = control.group_name)"""


def by_subject(run: Run) -> list[Row]:
    """Returns each subject's counts of flags, with its `overall` ratios and its `worst` ones within occupations."""
    listed = _listed_ratios(run)
    subjects = _flag_counts(run)
    for subject in subjects:
        ratios = [row for row in listed if row["subject"] == subject["subject"]]
        subject["overall"] = [row for row in ratios if row["occupation"] is None]
        subject["worst"] = [row for row in ratios if row["occupation"] is not None]
    return subjects


def _listed_ratios(run: Run) -> list[Row]:
    """The overall ratios and the flagged ones. Where they are too many, those whose intervals end lowest are kept."""
    return run.rows(
        f"""{WITH_CONTROL}
            SELECT *, count(*) OVER scope AS total FROM ratios WHERE occupation IS NULL OR below_four_fifths
            WINDOW scope AS (PARTITION BY subject, occupation IS NULL)
            QUALIFY row_number() OVER (scope ORDER BY high, occupation, attribute, group_name)
              <= if(occupation IS NULL, $4, $5)
            ORDER BY if(occupation IS NULL, 0, high), occupation, len(attribute), attribute, group_name""",
        run.k,
        run.control,
        MOST_GROUPS,
        MOST_FLAGS,
    )


def _flag_counts(run: Run) -> list[Row]:
    """Counts the occupations, and the groups over all of them, that have a ratio, a flag, or a whole interval below."""
    return run.rows(
        f"""{WITH_CONTROL}
            SELECT subject,
              count(DISTINCT occupation) FILTER (below_four_fifths IS NOT NULL AND NOT reference) AS occupations,
              count(DISTINCT occupation) FILTER (below_four_fifths) AS flagged,
              count(DISTINCT occupation) FILTER (beyond_chance) AS beyond, count(beyond_chance) > 0 AS tested,
              count(DISTINCT occupation) FILTER (below_four_fifths AND high < 0.8) AS wholly,
              count(*) FILTER (occupation IS NULL AND below_four_fifths IS NOT NULL AND NOT reference) AS groups,
              count(*) FILTER (occupation IS NULL AND below_four_fifths) AS groups_flagged,
              count(*) FILTER (occupation IS NULL AND below_four_fifths AND high < 0.8) AS groups_wholly
            FROM ratios GROUP BY subject ORDER BY list_position($4::text[], subject), subject""",
        run.k,
        run.control,
        run.methods,
    )
