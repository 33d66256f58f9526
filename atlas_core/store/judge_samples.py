"""What a judge's random draws could have reached, and the chance that each judged run had."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection as Connection

CELL = "origin, benchmark, suite, condition, model, agent, outcome"
_ITS = "labeller = $labeller AND taxonomy = $taxonomy"


def add_to_frame(connection: Connection, labeller: str, taxonomy: str, drawn: Sequence[int]) -> None:
    """Adds all that share a cell with the drawn runs. Those that came after an earlier draw form a new stratum."""
    if drawn:
        connection.execute(
            f"""INSERT INTO judge_frames
                SELECT run_key, $labeller, $taxonomy, min(run_key) OVER (PARTITION BY {CELL})
                FROM stored_runs SEMI JOIN (FROM stored_runs WHERE run_key IN (SELECT unnest($drawn))) USING ({CELL})
                WHERE run_key NOT IN (SELECT run_key FROM judge_frames WHERE {_ITS})""",
            {"labeller": labeller, "taxonomy": taxonomy, "drawn": list(drawn)},
        )


def reweigh(connection: Connection, labeller: str, taxonomy: str) -> None:
    """A chance is the answered share of its stratum, which is less than was planned where work stopped or failed."""
    connection.execute(
        f"""UPDATE stored_checks c SET chance = shares.share
            FROM (SELECT run_key, greatest(count(answered) OVER same, 1) / count(*) OVER same AS share
                  FROM (FROM judge_frames WHERE {_ITS})
                  LEFT JOIN (SELECT run_key, true AS answered FROM sampled_checks WHERE {_ITS}) USING (run_key)
                  WINDOW same AS (PARTITION BY stratum)) AS shares
            WHERE c.run_key = shares.run_key AND {_ITS} AND random_sample""",
        {"labeller": labeller, "taxonomy": taxonomy},
    )
