"""Finds the sample behind each random check that came from a file, or from an older database.

Such a check says only that its run was drawn at random, and perhaps with what chance.
"""

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store import samples
from atlas_core.store.rows import Row, select
from atlas_core.store.samples import IMPORTED, SYSTEM_COLUMNS, WHOSE

_UNRECORDED = "FROM sampled_checks ANTI JOIN sample_members USING (run_key, labeller, taxonomy)"
_CHANCE_TOLERANCE = 0.001  # relative: spreadsheet programs round numbers when they save

# Of several sheets that fit, the one with the smallest frame claims least.
_MATCHING_SHEET = f"""
    WITH filled AS (SELECT run_key {_UNRECORDED} WHERE {WHOSE} AND chance = $chance)
    SELECT sample, max(position) AS last FROM samples JOIN sample_runs USING (sample) SEMI JOIN filled USING (run_key)
    WHERE starts_with(series, '{samples.SPREADSHEET}') AND position <= drawn
      AND abs(chance / $chance - 1) < {_CHANCE_TOLERANCE}
    GROUP BY sample, drawn HAVING count(*) = (SELECT count(*) FROM filled) ORDER BY drawn, sample LIMIT 1"""

# `stored` has the runs of each stratum that holds a drawn run, and `drawn` the checks that were drawn elsewhere.
_STORED = f"""
    WITH drawn AS (SELECT run_key, chance FROM sampled_checks SEMI JOIN (
                       FROM sample_members JOIN samples USING (sample) WHERE series = '{IMPORTED}'
                   ) USING (run_key, labeller, taxonomy) WHERE {WHOSE}),
         drawn_runs AS (FROM stored_runs SEMI JOIN drawn USING (run_key)),
         stored AS (FROM stored_runs SEMI JOIN drawn_runs USING ({{stratum}}))"""
# The inverse chances of a sample add up to the size of its frame.
_SIZES = f"""{_STORED}
    SELECT (SELECT CASE WHEN count(chance) = count(*) THEN sum(1 / chance) END FROM drawn) AS implied, count(*) AS runs
    FROM stored SEMI JOIN drawn_runs USING ({SYSTEM_COLUMNS}, outcome)
    ANTI JOIN flawed_tasks USING (benchmark, suite, task_id)"""
# Run keys follow the order of import, so these were stored whenever the drawn runs were.
_IMPORTED_WITH_THE_DRAWN = """
    run_key BETWEEN min(run_key) FILTER (is_drawn) OVER system AND max(run_key) FILTER (is_drawn) OVER system
    OR (file_digest <> '' AND bool_or(is_drawn) OVER (PARTITION BY file_digest))"""
_INSERT_FRAME = f"""INSERT INTO sample_runs {_STORED}
    SELECT $sample, NULL, run_key, dense_rank() OVER (ORDER BY {{stratum}})
    FROM (SELECT *, run_key IN (SELECT run_key FROM drawn) AS is_drawn FROM stored)
    WINDOW system AS (PARTITION BY {SYSTEM_COLUMNS}) QUALIFY $all_stored OR {_IMPORTED_WITH_THE_DRAWN}"""


def any_unrecorded(connection: Connection) -> bool:
    return bool(select(connection, f"SELECT 1 {_UNRECORDED} LIMIT 1"))


def record_unrecorded(connection: Connection, just_imported: bool = True) -> None:
    """Gives each random check that has no sample one: the exported sheet that it fits, else an inferred one."""
    query = f"SELECT DISTINCT labeller, taxonomy {_UNRECORDED} ORDER BY ALL"
    for whose in select(connection, query):
        _join_sheets(connection, whose)
        if rest := select(connection, f"SELECT run_key {_UNRECORDED} WHERE {WHOSE}", whose):
            _infer_sample(connection, whose, [row["run_key"] for row in rest], just_imported)


def _join_sheets(connection: Connection, whose: Row) -> None:
    """Checks are from an exported sheet if they state its chance and all their runs are on it."""
    stated = f"""SELECT DISTINCT chance {_UNRECORDED} WHERE {WHOSE} AND EXISTS (
                     FROM samples s WHERE abs(s.chance / sampled_checks.chance - 1) < {_CHANCE_TOLERANCE})"""
    sheets = [
        sheet for row in select(connection, stated, whose) for sheet in select(connection, _MATCHING_SHEET, whose | row)
    ]
    # Rows that the labeller had already answered in an earlier sample belong to this one too.
    answered = f"""SELECT run_key FROM sample_runs SEMI JOIN (FROM sampled_checks WHERE {WHOSE}) USING (run_key)
                   WHERE sample = $sample AND position <= $last"""
    for sheet in sheets:
        keys = [row["run_key"] for row in select(connection, answered, whose | sheet)]
        samples.add_members(connection, sheet["sample"], run_keys=keys, **whose)
    if sheets:
        samples.update_chances(connection, **whose)


def _infer_sample(connection: Connection, whose: Row, run_keys: list[int], just_imported: bool) -> None:
    """The frame is every stored run of the sampled systems if the stated chances account for them all, or if none
    is stated and the user has only now said that the sample is random. Otherwise it is just the runs that were
    imported together with the drawn ones, or between them.
    """
    sample = samples.new_sample(connection, IMPORTED)
    samples.add_members(connection, sample, run_keys=run_keys, **whose)
    is_judge = select(connection, "FROM labellers WHERE name = ? AND kind = 'judge'", [whose["labeller"]])
    # A judge's sample is often of one outcome.
    stratum = f"{SYSTEM_COLUMNS}, outcome" if is_judge else SYSTEM_COLUMNS
    (sizes,) = select(connection, _SIZES.format(stratum=stratum), whose)
    if sizes["implied"] is None:
        all_stored = just_imported
    else:
        all_stored = sizes["implied"] * (1 + _CHANCE_TOLERANCE) >= sizes["runs"]
    connection.execute(_INSERT_FRAME.format(stratum=stratum), whose | {"sample": sample, "all_stored": all_stored})
