"""Finds the sample behind each random check that came from a file, or from an older database.

Such a check says only that its run was drawn at random, and perhaps with what chance.
"""

from collections.abc import Mapping, Sequence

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
# run that is `nearby` was stored whenever the drawn runs were. One that is not `eligible` is often left out of a draw.
_CANDIDATES = f"""
    WITH drawn AS (SELECT run_key, chance FROM {_IMPORTED_CHECKS} WHERE {WHOSE}),
         runs AS (
             SELECT *, run_key IN (SELECT run_key FROM drawn) AS is_drawn,
                    outcome IN (SELECT outcome FROM stored_runs SEMI JOIN drawn USING (run_key)) AS drawn_outcome,
                    outcome <> 'error' AND reason IS NULL AS eligible, hash({SYSTEM_COLUMNS}) AS system
             FROM stored_runs LEFT JOIN flawed_tasks USING (benchmark, suite, task_id)),
         candidates AS (
             SELECT *, run_key BETWEEN min(run_key) FILTER (is_drawn) OVER same_system
                                   AND max(run_key) FILTER (is_drawn) OVER same_system
                       OR (file_digest <> '' AND bool_or(is_drawn) OVER (PARTITION BY file_digest)) AS nearby,
                    list_has_any(collections, flatten(list(DISTINCT collections) FILTER (is_drawn) OVER same_system))
                       AS drawn_collection
             FROM runs SEMI JOIN (FROM runs WHERE is_drawn) USING ({{stratum}})
             WINDOW same_system AS (PARTITION BY system))"""
# What a sample may have been drawn from, as tests of the `candidates`, from the widest down.
_FRAMES = [
    f"{where} AND {outcome}"
    for where in ("true", "drawn_collection", "nearby")
    for outcome in ("true", "drawn_outcome")
]
_SAFEST_FRAME = _FRAMES[-1]
_COUNTS = ", ".join(f"[count(*) FILTER ({test} AND eligible), count(*) FILTER ({test})]" for test in _FRAMES)
_SIZES = f"{_CANDIDATES} SELECT system, list(run_key) FILTER (is_drawn), [{_COUNTS}] FROM candidates GROUP BY system"
# A sample's inverse chances add up to about the size of its frame (Horvitz and Thompson, 1952). That frame may hold
# systems of which no run was drawn, so it is also compared with all the runs, and with those of the drawn slices.
_IMPLIED = f"""{_CANDIDATES}
    SELECT (SELECT CASE WHEN count(chance) = count(*) THEN sum(1 / chance) END FROM drawn),
           [[count(*) FILTER (eligible), count(*)], [count(*) FILTER (eligible AND near), count(*) FILTER (near)]]
    FROM (SELECT eligible, bool_or(is_drawn) OVER (PARTITION BY origin, benchmark, suite, condition) AS near
          FROM runs)"""
_INSERT_FRAME = f"""INSERT INTO sample_runs {_CANDIDATES}
    SELECT $sample, NULL, run_key, dense_rank() OVER (ORDER BY {{stratum}})
    FROM candidates WHERE is_drawn OR {{test}}"""
FrameSizes = Mapping[tuple[str, str, int], int]  # by labeller, taxonomy and drawn run: its system's runs in the frame
_Size = Sequence[int]  # the eligible runs, and all


def any_unrecorded(connection: Connection) -> bool:
    return bool(select(connection, f"SELECT 1 {_UNRECORDED} LIMIT 1"))


def record_unrecorded(connection: Connection, of_stored_runs: bool = True, sizes: FrameSizes | None = None) -> None:
    """Gives each random check that has no sample one: the exported sheet that it fits, else an inferred one.

    `of_stored_runs`: whoever gives a sample with no chances says that it is of the runs stored now.
    """
    query = f"SELECT DISTINCT labeller, taxonomy {_UNRECORDED} ORDER BY ALL"
    for whose in select(connection, query):
        _join_sheets(connection, whose)
        if rest := select(connection, f"SELECT run_key {_UNRECORDED} WHERE {WHOSE}", whose):
            _infer_sample(connection, whose, [row["run_key"] for row in rest], of_stored_runs, sizes or {})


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


def _is_about(size: _Size, runs: float) -> bool:
    return size[0] * (1 - _CHANCE_TOLERANCE) <= runs <= size[1] * (1 + _CHANCE_TOLERANCE)


def _frame_of(runs: float, sizes: Sequence[_Size]) -> str:
    """The test for a frame of so many runs, given the size of each of `_FRAMES`. It never claims more than that."""
    exact = (test for test, size in zip(_FRAMES, sizes, strict=True) if _is_about(size, runs))
    return next(exact, _SAFEST_FRAME if sizes[-1][0] <= runs * (1 + _CHANCE_TOLERANCE) else "false")


def _frame_test(connection: Connection, whose: Row, stratum: str, of_stored_runs: bool, stated: FrameSizes) -> str:
    """Which of the `candidates` are known to have had a chance."""
    systems = connection.execute(_SIZES.format(stratum=stratum), whose).fetchall()
    by_system = [[stated.get((whose["labeller"], whose["taxonomy"], key)) for key in keys] for _, keys, _ in systems]
    if all(map(any, by_system)):
        return " OR ".join(
            f"system = {system} AND {_frame_of(max(filter(None, runs)), sizes)}"
            for (system, _, sizes), runs in zip(systems, by_system, strict=True)
        )
    ((implied, wider),) = connection.execute(_IMPLIED.format(stratum=stratum), whose).fetchall()
    if implied is None:
        return "true" if of_stored_runs else _SAFEST_FRAME
    if any(_is_about(size, implied) for size in wider):
        return "true"
    totals = [[sum(sizes[n][end] for *_, sizes in systems) for end in (0, 1)] for n in range(len(_FRAMES))]
    return _frame_of(implied, totals)


def _infer_sample(
    connection: Connection, whose: Row, run_keys: list[int], of_stored_runs: bool, sizes: FrameSizes
) -> None:
    sample = samples.new_sample(connection, IMPORTED)
    samples.add_members(connection, sample, run_keys=run_keys, **whose)
    is_judge = select(connection, "FROM labellers WHERE name = ? AND kind = 'judge'", [whose["labeller"]])
    # A judge's sample is often of one outcome.
    stratum = f"{SYSTEM_COLUMNS}, outcome" if is_judge else SYSTEM_COLUMNS
    test = _frame_test(connection, whose, stratum, of_stored_runs, sizes)
    connection.execute(_INSERT_FRAME.format(stratum=stratum, test=test), whose | {"sample": sample})
