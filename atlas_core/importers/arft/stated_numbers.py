"""The numbers that a report states as its own results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

_NUMBER = re.compile(
    r"(?<![\w.])(?<![^\W\d]-)(?<!\d,)(?P<digits>(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,15})(?:[.,]\d{1,15})?|\.\d{1,15})"
    r"(?:(?:[eE]|\s?(?:[x×·*]|\\times)\s?10\^?\{?)(?P<power>[-+]?\d{1,2})\}?)?"
    r"(?!\d|\.\d|,\d)(?:\s?(?P<unit>\\?%|percent\b|per cent\b|[kKMB]\b|thousand|million|billion))?"
)
_SCALES = {"k": 1e3, "K": 1e3, "thousand": 1e3, "M": 1e6, "million": 1e6, "B": 1e9, "billion": 1e9}
_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−\u00a0\u202f", "0123456789--  ", "$")
_NOT_PROSE = re.compile(
    r"```.*?```|`[^`\n]*`|https?://\S+|\]\([^)\s]*\)|\b10\.\d{4,}/\S+|\b\d{4}\.\d{4,5}(?:v\d+)?\b", re.DOTALL
)
_NUMBERING = re.compile(r"^[\s*_-]*(?:#+[\s*]*\d+(?:\.\d+)*|\d+(?:\.\d+)+(?=[.)]?[*\s]+[A-Z][a-z]))")
_BIBLIOGRAPHY = re.compile(r"#+[\s\d.]*(?:references|bibliography|works cited|related work)", re.IGNORECASE)
_CITES = re.compile(r"et al\b|\[\d+(?:[,–-] ?\d+)*\]|\([A-Z][\w &-]+,? (?:19|20)\d\d[a-z]?\)|(?i:published|literature)")
_NAME_OR_BOUND = re.compile(
    r"(?:(?:§+|\b(?:sections?|secs?|tables?|fig(?:ure)?s?|eqs?|equations?|appendix|chapters?|steps?|theorem|lemma"
    r"|experiments?|version|release|python|numpy|scipy|pandas|(?:py)?torch|tensorflow|jax|scikit-learn|cuda|ubuntu"
    r"|llama|claude|gemini|gpt|qwen)\.?)\s?\(?(?:[\d.]+(?:,| and| to|[–-]) ?)*"
    r"|[<>≤≥]=?|\\[lg]eq?|α ?=|\b(?:alpha ?=|(?:more|less|fewer) than|at (?:least|most)|over|under|above|below|within))"
    r"\s?-?$",
    re.IGNORECASE,
)
# Levels of confidence are chosen, and times and sizes are mostly converted from other units.
_NOT_A_RESULT = re.compile(
    r"[\s-]?(?:(?:bootstrap\w* |wilson )?(?:CIs?|confidence|credible|intervals?)|level|significance"
    r"|[mµ]?s|sec(?:ond)?s?|min(?:ute)?s?|h|hrs?|hours?|days?|[KMGT]i?B)\b",
    re.IGNORECASE,
)
_ROUGHLY = re.compile(r"(?:[~≈]|\b(?:about|around|roughly|approx\w*\.?|nearly|almost))\s?$", re.IGNORECASE)
_COMPARES_BEFORE = re.compile(
    r"(?:\bby|(?<!\d)[+-]|Δ\w*\s?=?|\b(?:gain|gap|drop|rise|margin|differen|improve|increas|decreas|reduc|ratio|factor"
    r"|speed-?up|delta|change|total|sum)\w*(?: (?:of|is|was))?:?)[\s*]*(?:about |roughly |only |~)?$",
    re.IGNORECASE,
)
_COMPARES_AFTER = re.compile(
    r"[\s*-]*(?:[x×]|(?:percentage[ -])?(?:pp|pts?|points?|times|fold|higher|lower|more|less|fewer|better|worse|faster"
    r"|slower|relative|absolute|gain|drop|improvement|increase|decrease|reduction)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class StatedNumber:
    written: str
    value: float  # without its sign, which prose often turns into a word
    step: float  # of its last digit
    is_percent: bool
    compares: bool  # the words around it call it a difference or a ratio
    sentence: str
    paragraph: int


def _parse_number(match: re.Match[str], sentence: str, paragraph: int) -> StatedNumber | None:
    before, after = sentence[max(match.start() - 60, 0) : match.start()], sentence[match.end() :][:40]
    digits, power, unit = match["digits"], match["power"], match["unit"] or ""
    digits = re.sub(r"^([1-9]\d{0,2}(?:,\d{3})+)(?!\d)", lambda whole: whole[1].replace(",", ""), digits)
    is_percent = bool(unit) and unit not in _SCALES
    # A comma marks decimals only in `84,7%`; elsewhere it may separate two whole numbers.
    digits = digits.replace(",", ".") if is_percent else digits
    # Whole numbers are years, counts and settings, which files seldom spell out.
    if "," in digits or not ("." in digits or power or is_percent):
        return None
    if _NAME_OR_BOUND.search(before) or _NOT_A_RESULT.match(after):
        return None
    scale = 10.0 ** int(power or 0) * _SCALES.get(unit, 1)
    value, step = float(digits) * scale, 10.0 ** -len(digits.partition(".")[2]) * scale
    if not value or (is_percent and value == 100):
        return None
    if _ROUGHLY.search(before):
        step = max(step, value / 10)
    compares = bool(_COMPARES_BEFORE.search(before) or _COMPARES_AFTER.match(after))
    return StatedNumber(match[0], value, step, is_percent, compares, sentence, paragraph)


def stated_numbers(report: str) -> Iterator[StatedNumber]:
    paragraph, in_references = 0, False
    for line in _NOT_PROSE.sub(" ", report).splitlines():
        paragraph += not line.strip()
        if line.startswith("#"):
            in_references = bool(_BIBLIOGRAPHY.match(line))
        for sentence in () if in_references else re.split(r"(?<=[.!?])\s+(?=[A-Z])", _NUMBERING.sub("", line).strip()):
            plain = sentence.translate(_PLAIN)
            for match in () if _CITES.search(sentence) else _NUMBER.finditer(plain):
                if found := _parse_number(match, plain, paragraph):
                    yield replace(found, sentence=sentence)
