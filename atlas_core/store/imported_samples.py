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

_IMPORTED_CHECKS = f"""sampled_checks SEMI JOIN (FROM sample_members JOIN samples USING (sample)
                       WHERE series = '{IMPORTED}') USING (run_key, labeller, taxonomy)"""
# `candidates` has the stored runs of each stratum that holds a drawn run. Run keys follow the order of import, so a
# run that is `nearby` was stored whenever the drawn runs were.
_CANDIDATES = f"""
    WITH drawn AS (SELECT run_key, chance FROM {_IMPORTED_CHECKS} WHERE {WHOSE}),
         runs AS (SELECT *, run_key IN (SELECT run_key FROM drawn) AS is_drawn FROM stored_runs),
         candidates AS (
             SELECT *, run_key BETWEEN min(run_key) FILTER (is_drawn) OVER system
                                   AND max(run_key) FILTER (is_drawn) OVER system
                       OR (file_digest <> '' AND bool_or(is_drawn) OVER (PARTITION BY file_digest)) AS nearby
             FROM runs SEMI JOIN (FROM runs WHERE is_drawn) USING ({{stratum}})
             WINDOW system AS (PARTITION BY {SYSTEM_COLUMNS}))"""
# A sample's inverse chances add up to about the size of its frame (Horvitz and Thompson, 1952).
_SIZES = f"""{_CANDIDATES}
    FROM (SELECT CASE WHEN count(chance) = count(*) THEN sum(1 / chance) END AS implied,
                 sqrt(sum((1 - chance) / chance ** 2)) AS standard_error FROM drawn),
         (SELECT count(*) AS stored, count(*) FILTER (nearby) AS nearby
          FROM candidates SEMI JOIN (FROM runs WHERE is_drawn) USING ({SYSTEM_COLUMNS}, outcome)
          ANTI JOIN flawed_tasks USING (benchmark, suite, task_id))"""
_INSERT_FRAME = f"""INSERT INTO sample_runs {_CANDIDATES}
    SELECT $sample, NULL, run_key, dense_rank() OVER (ORDER BY {{stratum}}) FROM candidates WHERE {{test}}"""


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


def join_earlier_checks(connection: Connection, sheet: int) -> None:
    """Exporting a sheet again gives its exact frame to the checks that were imported from it without a record.

    They must fill at least half of the sheet's top rows, since a sheet of more runs may hold them by coincidence.
    """
    filled = select(
        connection,
        f"""SELECT labeller, taxonomy, list(run_key) AS run_keys FROM (FROM {_IMPORTED_CHECKS}) c
            JOIN samples s ON s.sample = $sheet AND abs(s.chance / c.chance - 1) < {_CHANCE_TOLERANCE}
            LEFT JOIN (FROM sample_runs WHERE sample = $sheet) USING (run_key)
            GROUP BY labeller, taxonomy, drawn
            HAVING count(position) = count(*) AND max(position) <= least(drawn, 2 * count(*))""",
        {"sheet": sheet},
    )
    for row in filled:
        samples.add_members(connection, sheet, **row)
        samples.update_chances(connection, row["labeller"], row["taxonomy"])


def _frame_test(sizes: Row, just_imported: bool) -> str:
    """Which of the `candidates` are known to have had a chance."""
    if sizes["implied"] is None:  # whoever imports a sample with no chances says that it is of the stored runs
        return "true" if just_imported else "nearby"
    if sizes["implied"] * (1 + _CHANCE_TOLERANCE) >= sizes["stored"]:
        return "true"
    # A file may come from a database whose runs arrived in another order, so its chances must bear `nearby` out.
    if just_imported and sizes["nearby"] > sizes["implied"] + 3 * sizes["standard_error"]:
        return "is_drawn"
    return "nearby"


def _infer_sample(connection: Connection, whose: Row, run_keys: list[int], just_imported: bool) -> None:
    sample = samples.new_sample(connection, IMPORTED)
    samples.add_members(connection, sample, run_keys=run_keys, **whose)
    is_judge = select(connection, "FROM labellers WHERE name = ? AND kind = 'judge'", [whose["labeller"]])
    # A judge's sample is often of one outcome.
    stratum = f"{SYSTEM_COLUMNS}, outcome" if is_judge else SYSTEM_COLUMNS
    (sizes,) = select(connection, _SIZES.format(stratum=stratum), whose)
    insert_frame = _INSERT_FRAME.format(stratum=stratum, test=_frame_test(sizes, just_imported))
    connection.execute(insert_frame, whose | {"sample": sample})
