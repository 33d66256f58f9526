"""Facts for captions and warnings: whether the systems of a slice were run under the same conditions."""

from dataclasses import replace

from atlas_core.scoring.scope import BUNDLED, Scope


def differences(scope: Scope) -> list[str]:
    """Which of task sets, task versions and user simulators differ between the systems of some slice."""
    found = scope.table(
        """, by_task AS (
                SELECT slice_no, count_if(scored) AS systems, min(first) < max(last) AS versions
                FROM (SELECT slice_no, task, variant, count(passed) > 0 AS scored, min(task_version) AS first,
                             max(task_version) AS last FROM numbered GROUP BY slice_no, system_no, task, variant)
                GROUP BY slice_no, task, variant),
              by_slice AS (
                SELECT slice_no, count_if(scored > 0) AS all_systems,
                       min(first_simulator) < max(last_simulator) AS simulators FROM system_counts GROUP BY ALL)
            SELECT bool_or(systems BETWEEN 1 AND all_systems - 1) AS task_sets, bool_or(versions) AS task_versions,
                   bool_or(simulators) AS user_simulators
            FROM by_task JOIN by_slice USING (slice_no)"""
    )
    return [name.replace("_", " ") for name, differs in found.fillna(False).iloc[0].items() if differs]


def excluded_tasks(scope: Scope) -> list[str]:
    """The flawed tasks whose runs the request would otherwise select."""
    if scope.request.include_flawed or not scope.connection.execute("FROM flawed_tasks LIMIT 1").fetchall():
        return []
    found = replace(scope, request=replace(scope.request, include_flawed=True)).table(
        """SELECT DISTINCT f.benchmark, f.suite, f.task_id FROM flawed_tasks f
           SEMI JOIN picked p ON (p.benchmark, p.own_suite, p.task_id) = (f.benchmark, f.suite, f.task_id)
           ORDER BY 1, 2, try_cast(f.task_id AS BIGINT), 3"""
    )
    return [
        f"{benchmark} {suite} {'tasks' if len(tasks) > 1 else 'task'} {', '.join(tasks)}"
        for (benchmark, suite), tasks in found.groupby(["benchmark", "suite"]).task_id
    ]


def runs_without_procedure(scope: Scope) -> int:
    return int(scope.table("SELECT coalesce(sum(without_procedure), 0) AS n FROM system_counts").n[0])


def has_public_runs(scope: Scope) -> bool:
    return not scope.table(f"SELECT 1 FROM picked WHERE origin = 'measured' AND {BUNDLED} LIMIT 1").empty


def versions(scope: Scope, labeller: str) -> list[str]:
    """The versions of a labeller that have a valid check of a selected run."""
    sql = "SELECT DISTINCT version FROM valid_checks SEMI JOIN numbered USING (run_key) WHERE labeller = $labeller"
    return sorted(scope.table(sql, labeller=labeller).version)


def category_of_injections(scope: Scope) -> str | None:
    """The category that obeyed injections fall under, where the selected labels hold any."""
    found = scope.table(
        """SELECT name FROM categories SEMI JOIN (
               FROM stored_labels SEMI JOIN numbered USING (run_key)
               WHERE rule = 'followed_injection' AND taxonomy = $taxonomy AND labeller IN $labellers
           ) USING (taxonomy, code)""",
        taxonomy=scope.request.taxonomy,
        labellers=scope.request.labeller or ("rules",),
    )
    return next(iter(found["name"]), None)
