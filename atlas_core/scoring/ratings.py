"""What several labellers answered on the same steps or runs. Every measure of agreement starts here."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from atlas_core.records import IMPACTS
from atlas_core.scoring.lookup import rolled_up, taxonomy_named
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.units import compare_by_step
from atlas_core.store.query_cache import TempTable
from atlas_core.taxonomy import NO_LABEL

Panel = Sequence[str]  # labellers that are compared with each other, each in its seat
_WEIGHTS = " ".join(f"WHEN '{impact}' THEN {n}" for n, impact in enumerate(IMPACTS, start=1))


def checked_runs(scope: Scope) -> TempTable:
    """Who checked each selected run in the asked taxonomy."""
    return scope.temp_table(
        """SELECT run_key, system_no, labeller FROM valid_checks JOIN numbered USING (run_key)
           WHERE taxonomy = $taxonomy""",
        taxonomy=scope.request.taxonomy,
    )


def _tables(scope: Scope, seats: int, parameters: dict[str, Any]) -> str:
    """`compared` has each panel's `items`, with each seat's answer, or NULL where it gave none.

    A step that someone flagged or skipped has a row. The rest of a run's steps share one, with no `step`.
    A category counts only where all looked for it; a blind labeller was given no menu, so it looked for anything.
    Synthetic examples count only where the selection holds nothing measured.
    """

    def each(pattern: str, between: str = ", ") -> str:
        return between.join(pattern.replace("#", str(seat)) for seat in range(seats))

    seated = ", seated AS (SELECT unnest($panels) AS panel, unnest($seats) AS seat, unnest($names) AS labeller)"
    kinds = scope.temp_table(
        """SELECT row_number() OVER ()::INT AS kind, labeller, failed_steps AS skipped, run_keys,
                   CASE WHEN aware OR labellers.kind = 'benchmark' THEN answered
                        ELSE list_filter($codes, lambda code: NOT list_contains(failed, code)) END AS codes
            FROM (SELECT labeller, answered, failed, failed_steps, whole_run, list(run_key) AS run_keys
                  FROM valid_checks SEMI JOIN numbered USING (run_key)
                  WHERE taxonomy = $taxonomy AND labeller IN $names GROUP BY ALL)
            JOIN labellers ON name = labeller WHERE $by_step OR whole_run""",
        **parameters,
    )
    # Runs that a panel's labellers checked alike are one `meeting`.
    meetings = scope.temp_table(
        f"""{seated},
            by_run AS (SELECT panel, run_key, {each("min(kind) FILTER (seat = #) AS kind_#")}
                       FROM (SELECT kind, labeller, unnest(run_keys) AS run_key FROM {kinds})
                       JOIN seated USING (labeller) GROUP BY ALL HAVING count(*) >= $least),
            alike AS (SELECT row_number() OVER ()::INT AS meeting, *
                      FROM (SELECT panel, {each("kind_#")}, list(run_key) AS run_keys FROM by_run GROUP BY ALL)),
            menus AS (
                SELECT meeting, list_reduce(list(codes), lambda x, y: list_intersect(x, y)) AS menu,
                       {each("any_value(skipped) FILTER (seat = #) AS skipped_#")}
                FROM (SELECT meeting, unnest([{each("kind_#")}]) AS kind, unnest(range({seats})) AS seat FROM alike)
                JOIN {kinds} USING (kind) GROUP BY meeting HAVING len(menu) > 0)
            SELECT panel, run_keys, menus.* FROM alike JOIN menus USING (meeting)""",
        **parameters,
    )
    steps = "SELECT run_key, count(*) AS steps FROM stored_steps SEMI JOIN met USING (run_key) GROUP BY ALL"
    together = scope.temp_table(
        f""", met AS (SELECT panel, meeting, unnest(run_keys) AS run_key FROM {meetings}),
            placed AS (FROM met JOIN numbered USING (run_key) JOIN system_names USING (system_no))
            SELECT panel, meeting, run_key, system_no, task, origin,
                   {"coalesce(steps, 0)" if parameters["by_step"] else "1"} AS steps
            FROM placed SEMI JOIN (SELECT panel, min(origin) AS origin FROM placed GROUP BY ALL) USING (panel, origin)
            {f"LEFT JOIN ({steps}) USING (run_key)" if parameters["by_step"] else ""}"""
    )
    tables = f"""{seated},
        met AS NOT MATERIALIZED (FROM {together} JOIN (SELECT meeting, menu FROM {meetings}) USING (meeting)),
        findings AS NOT MATERIALIZED (
            SELECT panel, run_key, CASE WHEN $by_step THEN step ELSE 0 END AS step, seat,
                   place + len($codes) * ({len(IMPACTS)} - CASE impact {_WEIGHTS} ELSE 0 END) AS rank
            FROM stored_labels JOIN {together} USING (run_key)
            JOIN (SELECT meeting, seat, labeller, code, list_position($codes, code) - 1 AS place
                  FROM (SELECT panel, meeting, unnest(menu) AS code FROM {meetings}) JOIN seated USING (panel))
                USING (meeting, labeller, code)
            WHERE taxonomy = $taxonomy AND labeller IN $names)"""
    answer = """CASE WHEN NOT list_contains(skipped_#, coalesce(step, -1))
                      THEN coalesce(rank_# % len($codes) + 1, 0) END::SMALLINT AS place_#"""
    answered = scope.temp_table(
        f"""{tables},
            marks AS (FROM findings UNION ALL BY NAME
                      SELECT panel, run_key, step FROM {together} JOIN (
                          SELECT meeting, unnest(list_concat({each("skipped_#")}, [])) AS step FROM {meetings}
                      ) USING (meeting)),
            marked AS (
                FROM (SELECT panel, run_key, step, {each("min(rank) FILTER (seat = #) AS rank_#")}
                      FROM marks GROUP BY ALL)
                JOIN {together} USING (panel, run_key) WHERE step BETWEEN $by_step::INT AND steps),
            items AS (
                SELECT *, 1 AS items FROM marked UNION ALL BY NAME
                SELECT *, steps - coalesce(taken, 0) AS items FROM {together}
                LEFT JOIN (SELECT panel, run_key, count(*) AS taken FROM marked GROUP BY ALL) USING (panel, run_key)
                WHERE items > 0)
            SELECT items.panel, run_key, system_no, task, origin, step, items, {each(answer)}
            FROM items JOIN {meetings} USING (meeting)""",
        **parameters,
    )
    return f"""{tables},
        answered AS NOT MATERIALIZED (
            SELECT *, CASE WHEN $by_step THEN 'step' ELSE 'run' END AS unit, {each("$answers[place_# + 1] AS answer_#")}
            FROM {answered}),
        compared AS NOT MATERIALIZED (FROM answered WHERE {each("(place_# IS NOT NULL)::INT", " + ")} >= $least)"""


def category_names(scope: Scope) -> dict[str, str]:
    """Each possible answer at the asked level, in the taxonomy's order."""
    codes = rolled_up(taxonomy_named(scope, scope.request.taxonomy), scope.request.level)
    return {NO_LABEL: "No finding"} | dict(zip(codes.code, codes.name, strict=True))


def compare(scope: Scope, panels: Sequence[Panel], sql: str, least: int = 0, **more: Any) -> pd.DataFrame:
    """Runs `sql` on `compared`, for panels of one size. An item needs `least` answers, by default all."""
    codes = rolled_up(taxonomy_named(scope, scope.request.taxonomy), scope.request.level)
    seated = [(n, seat, name) for n, panel in enumerate(panels) for seat, name in enumerate(panel)]
    numbers, seats, names = zip(*seated, strict=True)
    parameters = {
        "panels": numbers,
        "seats": seats,
        "names": names,
        "least": least or len(panels[0]),
        "by_step": compare_by_step(scope, panels, least or len(panels[0])),
        "taxonomy": scope.request.taxonomy,
        "codes": list(codes.member),
        "shown": list(codes.code),
        "answers": [NO_LABEL, *codes.code],
    }
    return scope.table(f"{_tables(scope, len(panels[0]), parameters)} {sql}", **parameters, **more)


def answer_counts(scope: Scope, panels: Sequence[Panel], keys: Sequence[str] = (), least: int = 0) -> pd.DataFrame:
    """The count of `items` for each panel, task (`cluster`) and combination of answers."""
    columns = dict.fromkeys(["panel", "origin", "unit", *keys, *(f"answer_{n}" for n in range(len(panels[0])))])
    sql = f"SELECT {', '.join(columns)}, task AS cluster, sum(items)::BIGINT AS items FROM compared GROUP BY ALL"
    return compare(scope, panels, sql, least)


def shared_runs(scope: Scope, labellers: Sequence[str], origin: str, fewest: int) -> Scope:
    """The scope cut down to the runs of one origin that at least `fewest` of the labellers checked."""
    condition = """origin = $origin AND run_key IN (
        SELECT run_key FROM valid_checks WHERE labeller IN $compared AND taxonomy = $taxonomy
        GROUP BY run_key HAVING count(*) >= $fewest)"""
    return scope.narrowed(condition, origin=origin, compared=labellers, taxonomy=scope.request.taxonomy, fewest=fewest)
