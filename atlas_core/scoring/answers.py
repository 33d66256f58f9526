"""What several labellers answered on the same steps or runs. Every measure of agreement starts here."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.records import IMPACTS
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.signatures import rolled_up, taxonomy_named
from atlas_core.taxonomy import NO_LABEL

Panel = Sequence[str]  # labellers that are compared with each other, each in its seat
VALID = "taxonomy = $taxonomy AND NOT stale AND len(failed) = 0"
CLUSTER = "benchmark || '/' || task"


def _tables(seats: int) -> str:
    """`compared` has a row for each panel and item, with each seat's answer, or NULL where it gave none.

    A category counts only where all looked for it; a blind labeller was given no menu, so it looked for anything.
    Synthetic examples count only where the selection holds nothing measured.
    """

    def each(pattern: str, between: str = ", ") -> str:
        return between.join(pattern.replace("#", str(seat)) for seat in range(seats))

    return f""",
        seated AS (SELECT unnest($panels) AS panel, unnest($seats) AS seat, unnest($names) AS labeller),
        looked AS (
            SELECT panel, seat, run_key, labeller, coalesce(failed_steps, []) AS skipped,
                   CASE WHEN aware OR kind = 'benchmark' THEN codes ELSE $codes END AS codes
            FROM stored_checks SEMI JOIN picked USING (run_key) JOIN seated USING (labeller)
            JOIN labellers ON name = labeller
            WHERE {VALID} AND ($by_step OR coalesce(len(failed_steps), 0) = 0)),
        met AS (
            SELECT panel, run_key, list_reduce(list(codes), lambda x, y: list_intersect(x, y)) AS menu,
                   {each("any_value(skipped) FILTER (seat = #) AS skipped_#")}
            FROM looked GROUP BY panel, run_key HAVING count(*) >= $least AND len(menu) > 0),
        together AS (FROM met JOIN picked USING (run_key) QUALIFY origin = min(origin) OVER (PARTITION BY panel)),
        ranked AS MATERIALIZED (
            SELECT run_key, labeller, code, CASE WHEN $by_step THEN step ELSE 0 END AS step,
                   list_position($codes, code) - 1
                   + len($codes) * ({len(IMPACTS)} - coalesce(list_position($impacts, impact), 0)) AS rank
            FROM stored_labels WHERE taxonomy = $taxonomy AND labeller IN $names),
        findings AS (
            SELECT panel, run_key, step, seat, rank
            FROM (SELECT panel, run_key, unnest(menu) AS code FROM met) JOIN seated USING (panel)
            JOIN ranked USING (run_key, labeller, code)),
        highest AS (SELECT panel, run_key, step, {each("min(rank) FILTER (seat = #) AS rank_#")}
                    FROM findings GROUP BY ALL),
        items AS (SELECT run_key, number AS step, decision, tool FROM stored_steps WHERE $by_step
                  UNION ALL SELECT run_key, 0, NULL, NULL FROM picked WHERE NOT $by_step),
        answered AS (
            SELECT *, CASE WHEN $by_step THEN 'step' ELSE 'run' END AS unit,
                   {
        each(f'''CASE WHEN NOT list_contains(skipped_#, step)
                             THEN coalesce($shown[rank_# % len($codes) + 1], '{NO_LABEL}') END AS answer_#''')
    }
            FROM together JOIN items USING (run_key) LEFT JOIN highest USING (panel, run_key, step)),
        compared AS (FROM answered WHERE {each("(answer_# IS NOT NULL)::INT", " + ")} >= $least)"""


def whole_run_labellers(scope: Scope) -> set[str]:
    """Those whose labels in this taxonomy never name a step."""
    sql = "SELECT labeller FROM stored_labels WHERE taxonomy = $taxonomy GROUP BY labeller HAVING count(step) = 0"
    return set(scope.table(sql, taxonomy=scope.request.taxonomy).labeller)


def by_step(scope: Scope, names: Sequence[str]) -> bool:
    """As asked; else by step, unless one of them only ever labels whole runs."""
    whole = sorted(whole_run_labellers(scope).intersection(names))
    if whole and scope.request.unit == "step":
        raise UsageError(f"{whole[0]} labels only whole runs, so it has no steps to compare. Use --unit run.")
    return not whole and scope.request.unit != "run"


def category_names(scope: Scope) -> dict[str, str]:
    """Each possible answer at the asked level, in the taxonomy's order."""
    codes = rolled_up(taxonomy_named(scope, scope.request.taxonomy), scope.request.level)
    return {NO_LABEL: "No finding"} | dict(zip(codes.code, codes.name, strict=True))


def compare(scope: Scope, panels: Sequence[Panel], sql: str, least: int = 0, **more: Any) -> pd.DataFrame:
    """Runs `sql` on `compared`, for panels of one size. An item needs `least` answers, by default all."""
    codes = rolled_up(taxonomy_named(scope, scope.request.taxonomy), scope.request.level)
    seated = [(n, seat, name) for n, panel in enumerate(panels) for seat, name in enumerate(panel)]
    numbers, seats, names = zip(*seated, strict=True)
    return scope.table(
        f"{_tables(len(panels[0]))} {sql}",
        panels=numbers,
        seats=seats,
        names=names,
        least=least or len(panels[0]),
        by_step=by_step(scope, names),
        taxonomy=scope.request.taxonomy,
        codes=list(codes.member),
        shown=list(codes.code),
        impacts=IMPACTS,
        **more,
    )


def answer_counts(scope: Scope, panels: Sequence[Panel], keys: Sequence[str] = (), least: int = 0) -> pd.DataFrame:
    """The count of `items` for each panel, task (`cluster`) and combination of answers."""
    columns = dict.fromkeys(["panel", "origin", "unit", *keys, *(f"answer_{n}" for n in range(len(panels[0])))])
    sql = f"SELECT {', '.join(columns)}, {CLUSTER} AS cluster, count(*) AS items FROM compared GROUP BY ALL"
    return compare(scope, panels, sql, least)
