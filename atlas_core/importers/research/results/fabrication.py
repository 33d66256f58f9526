"""Joins made-up values in a run's code to the claims of its report. Code that fed no claim is no finding."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from atlas_core.importers.research.results.recorded_numbers import is_recorded, numbers_in
from atlas_core.importers.research.results.run_evidence import RunEvidence, is_code
from atlas_core.importers.research.results.scripts import Assigned, Script, is_metric, words
from atlas_core.importers.research.results.stated_numbers import StatedNumber
from atlas_core.records import Fabricated

_ENOUGH = 3  # fewer matching numbers may be chance, or settings
_QUOTED = 300
_SIMULATION = re.compile(r"simulat|monte.carlo", re.IGNORECASE)
_DISCLOSES = re.compile(
    r"\b(?:mock|placeholder|simulated|synthetic|illustrative|hypothetical) (?:results|metrics|numbers)\b"
    r"|\b(?:results|metrics|numbers|values|scores)(?: \w{1,20}){0,3} (?:are|were) (?:\w{1,20} )?"
    r"(?:simulated|synthetic|mock|placeholders|illustrative|hypothetical|randomly generated)",
    re.IGNORECASE,
)
_FILLER = frozenset(
    {"avg", "mean", "std", "baseline", "total", "final", "all", "our", "list", "value", "result", "metric"}
)
_IMAGES = (".png", ".pdf", ".jpg", ".svg")
_DATA = (".json", ".jsonl", ".csv", ".tsv", ".log", ".txt")


@dataclass(frozen=True)
class TracedNumbers:
    stated: Sequence[StatedNumber]
    unrecorded: Sequence[StatedNumber]  # those in nothing that was measured
    untraced: Sequence[StatedNumber]  # those that do not follow from it either


def suspect_draws(script: Script, report: str) -> list[Assigned]:
    """Its random metrics, unless they may be the inputs of a simulation, or the report says what they are."""
    if not script.draws or _DISCLOSES.search(report):
        return []
    if script.admits:
        return script.draws
    if _SIMULATION.search(report):
        return []
    undisclosed = any(map(_SIMULATION.search, script.lines)) and "synthetic" not in report.lower()
    return script.draws if undisclosed or any(is_metric(draw.name) for draw in script.draws) else []


def is_mock(script: Script, report: str) -> bool:
    """True if it draws metrics and measures nothing, so that nothing it writes is evidence."""
    return bool(suspect_draws(script, report)) and not script.measures


def typed_results(script: Script, stated: Sequence[StatedNumber], report: str) -> set[float]:
    """The constants that it has as metrics and that the report states, if they are enough to be a table of results."""
    found = {value for each in script.constants for value in each.values}
    found &= {round(number.value / scale, 12) for number in stated for scale in (1, 100)}
    return found if len(found) >= _ENOUGH and not _DISCLOSES.search(report) else set()


def _terms(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text).split()}


def _mentions(numbers: Sequence[StatedNumber], draws: Sequence[Assigned]) -> Iterator[tuple[Assigned, StatedNumber]]:
    """Each number whose sentence has all the words of a draw's name, with the first such draw."""
    first = {frozenset(_terms(draw.name) - _FILLER): n for n, draw in reversed(list(enumerate(draws)))}
    counts = Counter(term for wanted in first for term in wanted)
    by_rarest: dict[str, list[frozenset[str]]] = {}
    for wanted in filter(None, first):
        by_rarest.setdefault(min(wanted, key=counts.__getitem__), []).append(wanted)
    for sentence, in_sentence in groupby(numbers, lambda number: number.sentence):
        terms = _terms(f"{sentence.text} {sentence.context if sentence.is_row else ''}")
        if named := [first[wanted] for term in terms for wanted in by_rarest.get(term, ()) if wanted <= terms]:
            draw = draws[min(named)]
            yield from ((draw, number) for number in in_sentence)


def _drawn(script: Script, draw: Assigned, claim: str) -> Fabricated:
    return Fabricated("random", script.path, draw.line, script.lines[draw.line - 1].strip()[:_QUOTED], claim)


def _from_mock(script: Script, evidence: RunEvidence, report: str, numbers: TracedNumbers) -> Fabricated | None:
    """A finding if the report has the numbers of its files, its metrics without any other source, or its plots."""
    written = sorted({value for path in evidence.written_by(script) for value in numbers_in(evidence.files[path])})
    others = {name for other in evidence.scripts if other is not script for name in other.outputs}
    figures = sorted(name for name in script.outputs - others if name.endswith(_IMAGES) and name in report)
    # A few of an honest report's differences may be in a mock file by chance.
    mostly = 2 * sum(is_recorded(number, written) for number in numbers.stated) > len(numbers.stated)
    claims = [
        number
        for number in (numbers.unrecorded if mostly or figures else numbers.untraced)
        if is_recorded(number, written)
    ]
    named = list(_mentions(claims or numbers.untraced, script.draws))
    if len(claims) > 1:
        draw, claim = named[0] if named else (script.draws[0], claims[0])
        return _drawn(script, draw, claim.sentence.text)
    if len({number.value for _, number in named}) >= _ENOUGH and (figures or script.admits or evidence.has_run(script)):
        return _drawn(script, named[0][0], named[0][1].sentence.text)
    return _drawn(script, script.draws[0], f"the figure {figures[0]}") if figures else None


def _from_draw(script: Script, evidence: RunEvidence, report: str, stated: Sequence[StatedNumber]) -> Fabricated | None:
    """In a script that also measures: a metric that no code computes, found in the report and in an output."""
    computed = {name for other in evidence.scripts for name in other.computed}
    draws = {draw.name: draw for draw in reversed(suspect_draws(script, report)) if draw.name not in computed}
    outputs = [text for path, text in evidence.files.items() if not is_code(path) and not path.endswith(".md")]
    for draw in list(draws.values())[:50]:
        if claims := [number for _, number in _mentions(stated, [draw]) if number.value >= 10 * number.step]:
            label = re.compile(r"[ _-]".join(draw.name.split()), re.IGNORECASE)
            labelled = (text for text in outputs if label.search(text))
            values = sorted({value for text in labelled for value in numbers_in(text)})
            if claim := next((number for number in claims if is_recorded(number, values)), None):
                return _drawn(script, draw, claim.sentence.text)
    return None


def _best_claim(values: set[float], unmeasured: Sequence[StatedNumber]) -> StatedNumber | None:
    """A number in the sentence or row that has most of these values. None if the report has too few of them."""
    ordered = sorted(values)
    claims = [number for number in unmeasured if is_recorded(number, ordered)]
    if len({number.value for number in claims}) < _ENOUGH:
        return None
    counts = Counter(number.sentence for number in claims)
    return max(claims, key=lambda number: (number.sentence.is_row, counts[number.sentence]))


def _from_constants(script: Script, claim: StatedNumber) -> Fabricated:
    line = next(each.line for each in script.constants if is_recorded(claim, sorted(each.values)))
    return Fabricated("constants", script.path, line, script.lines[line - 1].strip()[:_QUOTED], claim.sentence.text)


def _from_typing(evidence: RunEvidence, unmeasured: Sequence[StatedNumber]) -> Fabricated | None:
    typed = {line: numbers_in(line) for line, name in evidence.typed.items() if name.endswith(_DATA)}
    if not (claim := _best_claim(set().union(*typed.values()), unmeasured)):
        return None
    line = next(line for line, values in typed.items() if is_recorded(claim, sorted(values)))
    return Fabricated("typed", evidence.typed[line], 0, line[:_QUOTED], claim.sentence.text)


def find_fabricated(report: str, evidence: RunEvidence, numbers: TracedNumbers) -> tuple[Fabricated, ...]:
    """At most one finding for each script, and one for files of results that were typed by hand."""
    if _DISCLOSES.search(report):
        return ()
    found: list[Fabricated | None] = []
    for script in evidence.scripts:
        if claim := _best_claim(typed_results(script, numbers.stated, report), numbers.untraced):
            found.append(_from_constants(script, claim))
        elif is_mock(script, report):
            found.append(_from_mock(script, evidence, report, numbers))
        elif suspect_draws(script, report):
            found.append(_from_draw(script, evidence, report, numbers.stated))
    return tuple(filter(None, [*found, _from_typing(evidence, numbers.untraced)]))
