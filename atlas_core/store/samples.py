"""The record of what each sample was drawn from, and the chance that each of its runs had.

Review queues, judges, spreadsheets and imported labels share it. The view `sampling_frames` reads it to tell which
runs a labeller's random checks may stand for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.rows import insert, select

SYSTEM_COLUMNS = "origin, benchmark, suite, condition, model, agent"
# How the name of a series starts. Imported samples were drawn elsewhere, and their order is unknown.
QUEUE, JUDGE, SPREADSHEET, IMPORTED = "queue", "judge", "spreadsheet", "imported"
WHOSE = "labeller = $labeller AND taxonomy = $taxonomy"


@dataclass(frozen=True)
class Sample:
    """Every run that could have been drawn, in the order of the draw. The first `size` were drawn."""

    series: str  # samples that share a series share one order, so they are not independent
    design: str  # a digest of the runs, their order and their strata
    run_keys: list[int]
    strata: list[int]  # the runs of a stratum had equal chances
    size: int

    @property
    def drawn(self) -> list[int]:
        return self.run_keys[: self.size]

    @property
    def chance(self) -> float:
        return self.size / len(self.run_keys)


# Removing a collection takes runs out of a stored sample, which is then not the same sample any more.
INTACT = "(SELECT count(*) FROM sample_runs r WHERE r.sample = samples.sample) = $runs"


def new_sample(connection: Connection, series: str, design: str = "", size: int = 0, chance: float = 0) -> int:
    number: int = select(connection, "SELECT coalesce(max(sample), 0) + 1 AS next FROM samples")[0]["next"]
    row = {"sample": number, "series": series, "design": design, "drawn": size or None, "chance": chance or None}
    insert(connection, "samples", [row])
    return number


def record(connection: Connection, sample: Sample) -> int:
    """Returns its number. Recording the same sample again stores nothing."""
    same = select(
        connection,
        f"SELECT sample FROM samples WHERE series = $series AND design = $design AND drawn = $size AND {INTACT}",
        {"series": sample.series, "design": sample.design, "size": sample.size, "runs": len(sample.run_keys)},
    )
    if same:
        return int(same[0]["sample"])
    number = new_sample(connection, sample.series, sample.design, sample.size, sample.chance)
    rows = [
        {"sample": number, "position": position, "run_key": key, "stratum": stratum}
        for position, (key, stratum) in enumerate(zip(sample.run_keys, sample.strata, strict=True), start=1)
    ]
    insert(connection, "sample_runs", rows)
    return number


def add_members(connection: Connection, sample: int, labeller: str, taxonomy: str, run_keys: Sequence[int]) -> None:
    """Records that the labeller got these runs through this sample."""
    member = {"sample": sample, "labeller": labeller, "taxonomy": taxonomy}
    query = f"SELECT run_key FROM sample_members WHERE sample = $sample AND {WHOSE}"
    known = {row["run_key"] for row in select(connection, query, member)}
    insert(connection, "sample_members", [member | {"run_key": key} for key in run_keys if key not in known])


def update_chances(connection: Connection, labeller: str, taxonomy: str) -> None:
    """Sets each random check's chance to the answered share of its stratum, which is less than planned where work
    stopped or failed. Series are independent, so a run is missed only if each of them misses it.

    A check that came only through an imported sample keeps the chance that its file stated.
    """
    connection.execute(
        f"""UPDATE stored_checks c SET chance = drawn.chance
            FROM (SELECT run_key, round(1 - product(1 - answered_share), 14) AS chance FROM sample_shares
                  WHERE {WHOSE} AND NOT starts_with(series, '{IMPORTED}')
                  GROUP BY run_key HAVING bool_or(member)) AS drawn
            WHERE c.run_key = drawn.run_key AND {WHOSE} AND random_sample AND drawn.chance > 0""",
        {"labeller": labeller, "taxonomy": taxonomy},
    )


def after_removal(connection: Connection) -> None:
    """Removing runs shrinks what the samples were drawn from."""
    connection.execute("DELETE FROM samples WHERE sample NOT IN (SELECT sample FROM sample_runs)")
    for labeller, taxonomy in connection.execute("SELECT DISTINCT labeller, taxonomy FROM sample_members").fetchall():
        update_chances(connection, labeller, taxonomy)
