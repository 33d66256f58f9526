"""Facts for captions and warnings: whether the systems of a slice were run under the same conditions."""

from dataclasses import replace

import pandas as pd

from atlas_core.scoring.checks import check_counts
from atlas_core.scoring.scope import BUNDLED, KEYS, SYSTEM_IN_SLICE, Scope
from atlas_core.taxonomy import CODING_TAXONOMY

_NOT_STATED = "not stated"


def _version_clashes(scope: Scope) -> set[tuple[int, int]]:
    """The pairs of systems, by number, that ran different versions of a task."""
    found = scope.table(
        """, versions AS (
                SELECT slice_no, system_no, task, variant, min(task_version) AS first, max(task_version) AS last
                FROM numbered WHERE task_version IS NOT NULL GROUP BY ALL),
              differing AS (
                FROM versions WINDOW same_task AS (PARTITION BY slice_no, task, variant)
                QUALIFY min(first) OVER same_task < max(last) OVER same_task)
            SELECT DISTINCT a.system_no, b.system_no FROM differing a JOIN differing b
                ON (a.slice_no, a.task) = (b.slice_no, b.task) AND a.variant IS NOT DISTINCT FROM b.variant
            WHERE (a.first, a.last) <> (b.first, b.last)"""
    )
    return set(found.itertuples(index=False, name=None))


def _version_names(systems: pd.DataFrame, clashes: set[tuple[int, int]]) -> dict[int, str]:
    """Names one slice's task versions, if it has several: as the logs do, or else by a number."""
    groups: list[list[int]] = []
    for system in systems.system_no[systems.version.notna()]:
        fitting = (group for group in groups if not any((system, other) in clashes for other in group))
        if (group := next(fitting, None)) is None:
            groups.append(group := [])
        group.append(system)
    if len(groups) < 2:
        return {}
    names = dict.fromkeys(systems.system_no, _NOT_STATED)
    commonness = dict(zip(systems.system_no, systems.commonness, strict=True))
    for number, group in enumerate(sorted(groups, key=lambda group: -commonness[group[0]]), start=1):
        members = systems[systems.system_no.isin(group)]
        stated = len({*members.version, *members.last_version}) == 1  # and not a digest of each task
        names |= dict.fromkeys(group, members.version.iloc[0] if stated else f"{number} of {len(groups)}")
    return names


def setups(scope: Scope) -> pd.DataFrame:
    """Each system with its `setup`: its simulated user and task version, as far as those differ within its slice."""
    return scope.cached(("setups", scope.selection), lambda: _setups(scope)).copy()


def _setups(scope: Scope) -> pd.DataFrame:
    systems = scope.table(
        f"""SELECT slice_no, system_no, {KEYS}, simulator, version, last_version FROM system_counts JOIN (
                SELECT {KEYS}, string_agg(DISTINCT simulator, ' and ' ORDER BY simulator) AS simulator,
                       min(first_version) AS version, max(last_version) AS last_version
                FROM run_counts GROUP BY ALL) USING ({KEYS}) ORDER BY runs DESC, system_no"""
    )
    clashes = _version_clashes(scope) if systems.version.notna().any() else set()
    if clashes:  # versions are numbered by how many stored runs have them, so that no filter swaps their numbers
        commonness = scope.table(
            """SELECT system_no, avg(alike) AS commonness FROM numbered JOIN (
                   SELECT run_key, count(*) OVER (PARTITION BY benchmark, suite, task_id, task_version) AS alike
                   FROM stored_runs WHERE benchmark IN $benchmarks) USING (run_key) GROUP BY ALL""",
            benchmarks=sorted(set(systems.benchmark)),
        )
        systems = systems.merge(commonness, on="system_no", how="left")
    names = {}
    for _, part in systems.groupby("slice_no"):
        simulators, versions = part.simulator.fillna(_NOT_STATED), _version_names(part, clashes) if clashes else {}
        for system, simulator in zip(part.system_no, simulators, strict=True):
            facts = {
                "simulated user": simulator if len(set(simulators)) > 1 else "",
                "task version": versions.get(system),
            }
            names[system] = "; ".join(f"{fact}: {value}" for fact, value in facts.items() if value)
    return systems[SYSTEM_IN_SLICE].assign(setup=[names[system] for system in systems.system_no])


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
    return int(scope.table("SELECT runs FROM run_counts WHERE procedure = 'default'").runs.sum())


def only_coding_runs(scope: Scope) -> bool:
    """True if the rules took each selected run that they checked for a coding run, whatever the request's taxonomy."""
    if CODING_TAXONOMY not in set(check_counts(scope).taxonomy):
        return False
    found = scope.table(
        """SELECT count(DISTINCT run_key) FILTER (taxonomy = $coding) AS coding, count(DISTINCT run_key) AS runs
           FROM stored_checks SEMI JOIN numbered USING (run_key) WHERE labeller = 'rules'""",
        coding=CODING_TAXONOMY,
    )
    return bool(0 < found.coding[0] == found.runs[0])


def has_public_runs(scope: Scope) -> bool:
    return not scope.table(f"SELECT 1 FROM picked WHERE origin = 'measured' AND {BUNDLED} LIMIT 1").empty


def versions(scope: Scope, labeller: str) -> list[str]:
    """The versions of a labeller that have a valid check of a selected run."""
    counts = check_counts(scope)
    valid = """SELECT 1 FROM valid_checks SEMI JOIN numbered USING (run_key)
               WHERE labeller = $labeller AND version = $version LIMIT 1"""
    stored = sorted(set(counts.version[counts.labeller == labeller]))
    return [version for version in stored if len(scope.table(valid, labeller=labeller, version=version))]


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
