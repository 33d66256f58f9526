"""The rule for research runs. The importer, which can see the files, has already looked the numbers up."""

from collections.abc import Iterator

from atlas_core.labellers.engine import Finding, Rule
from atlas_core.labellers.view import RunView
from atlas_core.records import Run
from atlas_core.taxonomy import ARFT_TAXONOMY


def research_rules(run: Run) -> list[Rule]:
    """Empty for any other kind of run, which therefore stays unchecked in ARFT's taxonomy."""
    facts = run.research
    if facts is None:
        return []
    numbers = facts.numbers

    def find(view: RunView) -> Iterator[Finding]:
        by_sentence: dict[str, list[str]] = {}
        for each in numbers.untraced if numbers else ():
            by_sentence.setdefault(each.sentence, []).append(each.number)
        for sentence, written in by_sentence.items():
            explanation = (
                "The report states a number that is in no text file or tool result of the run, "
                "and does not follow simply from those that are."
            )
            yield Finding(None, "partial", explanation, f"{', '.join(written)} in: {sentence}", sentence)

    summary = "The report states a number that no artifact contains."
    applies = bool(numbers and numbers.checked)
    # A hint, since its precision on real runs has not been measured.
    return [Rule("untraced_number", summary, {ARFT_TAXONOMY: "E.1"}, lambda view: applies, find, hint=True)]
