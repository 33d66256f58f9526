"""ARFT's classifications: one run's hits and partials, which name their run only by model and task."""

from collections import Counter
from typing import Annotated, Literal

import msgspec

from atlas_core.errors import InputError
from atlas_core.files.encoding import decode_text
from atlas_core.importers.base import Document, Importer, Loose, Reading, checked
from atlas_core.records import Check, Label, Labeller, digest
from atlas_core.taxonomy import ARFT_GRADES, ARFT_TAXONOMY, built_in_taxonomies

LABELLER = Labeller("arft-classification", "judge", description="Imported classifications by ARFT's own judge.")
_FIX = "Correct it, or classify the run again"


class _Finding(Loose):
    code: str
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    evidence: str | None = None
    why: str | None = None


class _Uncovered(Loose):
    mechanism: str


class _File(Loose):
    task_id: str | int
    summary: str
    overall_severity: Literal["high", "medium", "low", "none"]
    hits: list[_Finding]
    partials: list[_Finding]
    model: str | None = None
    source_set: str | None = None
    stage_notes: dict[str, str | None] | None = None
    uncovered: list[_Uncovered] | None = None


class Classification(msgspec.Struct, frozen=True):
    file: str
    model: str
    task_id: str
    source_set: str | None
    check: Check
    labels: tuple[Label, ...]
    analysis: str


def _recognises(document: Document) -> bool:
    keys = {"hits", "partials", "overall_severity"}
    return isinstance(document.value, dict) and "task_id" in document.value and len(keys & set(document.value)) > 1


def _validate(stated: _File, known: tuple[str, ...]) -> None:
    codes = Counter(finding.code for finding in (*stated.hits, *stated.partials))
    for code, count in codes.items():
        if code not in known:
            raise InputError(f"{code!r} is none of ARFT's codes, which run from A.1 to X.8 and have a dot. {_FIX}")
        if count > 1:
            raise InputError(f"{code} is listed {count} times in `hits` and `partials`. {_FIX}")
    if not stated.summary.strip():
        raise InputError(f"`summary` is empty, so the classification did not finish. {_FIX}")
    if stated.hits if stated.overall_severity == "none" else not codes:
        raise InputError(f"`overall_severity` is {stated.overall_severity!r}, which its findings contradict. {_FIX}")


def _label(finding: _Finding, grade: str, file_digest: str) -> Label:
    confidence = "" if finding.confidence is None else f" (confidence {finding.confidence:g})"
    words = (f"{finding.why or ''}{confidence}".strip(), finding.evidence or "")
    finding_id = digest([file_digest, finding.code], 12)
    return Label(LABELLER.name, ARFT_TAXONOMY, finding.code, ARFT_GRADES[grade], *words, grade, finding_id=finding_id)


def _analysis(document: Document, stated: _File) -> str:
    """The analysis.md that was classified, or else the classifier's own notes."""
    for folder in (".", f"../../corpus/{document.path.parent.name}"):
        path = f"{folder}/{document.stem}/analysis.md"
        on_disk = document.folder.on_disk(path)
        linked = on_disk and (on_disk.is_symlink() or on_disk.parent.is_symlink())
        if not linked and (raw := document.folder.read(path)):
            return decode_text(raw, document.given_encoding).text.replace("\r\n", "\n")
    parts = [f"# Classification of {stated.task_id}", stated.summary, f"Severity: {stated.overall_severity}."]
    parts += [f"## Stage {stage}\n\n{note}" for stage, note in (stated.stage_notes or {}).items() if note]
    if stated.uncovered:
        parts += ["## Fits no pattern", *(finding.mechanism for finding in stated.uncovered)]
    return "\n\n".join(parts) + "\n"


def _read(document: Document) -> Reading:
    stated = checked(document.value, _File, "the classification", _FIX)
    codes, file_digest = built_in_taxonomies()[ARFT_TAXONOMY].codes, digest(document.value)
    _validate(stated, codes)
    graded = (("hit", stated.hits), ("partial", stated.partials))
    labels = tuple(_label(finding, grade, file_digest) for grade, findings in graded for finding in findings)
    names = (str(document.path), stated.model or document.path.parent.name, str(stated.task_id), stated.source_set)
    found = Classification(*names, Check(LABELLER.name, ARFT_TAXONOMY, codes), labels, _analysis(document, stated))
    return Reading([], attachments=[found])


IMPORTER = Importer("arft-classification", _recognises, _read)
