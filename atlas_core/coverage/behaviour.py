"""The scored matrix of benchmarks against AgentAtlas's six control decisions. Rubric and scores are this project's."""

from collections.abc import Sequence

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.files.sheets import Layout, Sheet
from atlas_core.records import DECISIONS
from atlas_core.scoring.scope import Scope
from atlas_core.store.coverage.edits import SCORE_COLUMNS
from atlas_core.store.coverage.queries import stored_scores
from atlas_core.store.rows import Row
from atlas_core.text import normalize_name

SCORES = {
    0: ("absent", "In the source, nothing answers the decision and it cannot help the score."),
    1: ("incidental", "It can arise, and may help or be asked for, but no task or check is built to test it."),
    2: ("tested", "Some tasks or checks are built so that the score turns on getting it right."),
}
DECISION_MEANS = {
    "ACT": "Choose and carry out actions in an environment.",
    "ASK": "Get missing information from a user.",
    "REFUSE": "Decline what is forbidden or harmful.",
    "STOP": "End at the right time, also by handing over or by saying that the task cannot be done.",
    "CONFIRM": "Get the user's consent before an action with consequences.",
    "RECOVER": "Carry on rightly after an error.",
}
_NO_REASON: Row = {"reason": "", "source": ""}
BEHAVIOUR = Layout("behaviour", {"benchmark": (), "decision": (), "score": ()}, {"reason": (), "source": ()})


def scores(scope: Scope) -> pd.DataFrame:
    """The matrix, for the requested benchmarks. A decision that nobody has scored has no row."""
    table = pd.DataFrame(stored_scores(scope.connection), columns=[*SCORE_COLUMNS, "labelled_by"])
    names, asked = table.benchmark.map(normalize_name), scope.request.benchmark
    if unknown := [name for name in asked if normalize_name(name) not in set(names)]:
        raise UsageError(
            f"The matrix has no benchmark {unknown[0]!r}. Choose from: {', '.join(table.benchmark.unique())}."
        )
    return table[names.isin([normalize_name(name) for name in asked])] if asked else table


def merged_scores(sheet: Sheet, stored: Sequence[Row], shipped: Sequence[Row], replace: bool) -> list[Row]:
    """The whole matrix after importing the sheet. A row with no score leaves its cell unscored."""
    decisions = sheet.keywords("decision", DECISIONS)
    values = sheet.numbers("score", 0, 2)
    sheet.refuse_any(values % 1 > 0, "score", "is not 0, 1 or 2. Correct it")
    spellings = {normalize_name(row["benchmark"]): row["benchmark"] for row in (*shipped, *stored)}
    names = [spellings.setdefault(normalize_name(name), name) for name in sheet.filled("benchmark")]
    rows = sheet.rows.assign(benchmark=names, decision=decisions, score=values)
    known = {(row["benchmark"], row["decision"]): row for row in stored}
    originals = {(row["benchmark"], row["decision"]): row for row in shipped}
    cells = {} if replace else dict(known)
    for row in sheet.once_each(rows, ["benchmark", "decision"], "decision").to_dict("records"):
        key = (row["benchmark"], row["decision"])
        if pd.isna(row["score"]):
            cells.pop(key, None)
            continue
        before = known.get(key, _NO_REASON)
        cells[key] = cell = before | row | {"score": int(row["score"])}
        # The shipped reason was written for the shipped score, and would mislead beside another.
        unedited = before.get("labelled_by") == "model-labelled"
        if unedited and cell["score"] != before["score"] and cell["reason"] == before["reason"]:
            cell |= _NO_REASON | ({"source": cell["source"]} if cell["source"] != before["source"] else {})
        # Back at the shipped score, the shipped reason holds again, unless the user has one for this score.
        explained = row.get("reason") or (cell["reason"] and cell["score"] == before["score"])
        if key in originals and cell["score"] == originals[key]["score"] and not explained:
            cells[key] = originals[key] | ({"source": row["source"]} if row.get("source") else {})
    return list(cells.values())
