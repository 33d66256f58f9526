"""The numbers that a report states as its own results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from atlas_core.importers.research.results.report_sentences import Sentence, report_sentences

_NUMBER = re.compile(
    r"(?<![\w.])(?<![^\W\d]-)(?<!\d,)(?P<digits>(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,15})(?:[.,]\d{1,15})?|\.\d{1,15})"
    r"(?:(?:[eE]|\s?(?:[x×·*]|\\times)\s?10\^?\{?)(?P<power>[-+]?\d{1,2})\}?)?"
    r"(?!\d|\.\d|,\d)(?:\s?(?P<unit>\\?%|percent\b|per cent\b|[kKMB]\b|thousand|million|billion))?"
)
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−\u00a0\u202f", "0123456789--  ", "$")
_NOT_OWN_RESULT = re.compile(
    r"et al\b|\\cite|\[\d{1,3}(?:[,–-] ?\d{1,3}){0,20}\]|\([A-Z][\w &-]{1,60},? (?:19|20)\d\d[a-z]?[);]"
    r"|[a-z] \((?:19|20)\d\d[a-z]?\)|(?i:published|literature|reported (?:by|in the)|original (?:paper|study)"
    r"|(?:prior|previous|earlier) (?:work|stud)|\bwe (?:expect|anticipate|aim|hope)\b)"
)
_PLOT = re.compile(r"\b(?:fig(?:ure)?s?|plots?|curves?)\b|\\caption|^!\[", re.IGNORECASE)
_NAME_OR_BOUND = re.compile(
    r"(?:(?:§|\b(?:sections?|secs?|tables?|fig(?:ure)?s?|eqs?|equations?|appendix|chapters?|steps?|theorem|lemma"
    r"|experiments?|version|release|python|numpy|scipy|pandas|(?:py)?torch|tensorflow|jax|scikit-learn|cuda|ubuntu"
    r"|llama|claude|gemini|gpt|qwen)\.?)\s?\(?(?:[\d.]+(?:,| and| to|[–-]) ?)*"
    r"|[<>≤≥]=?|\\[lg]eq?|α ?=|\b(?:alpha ?=|(?:more|less|fewer) than|at (?:least|most)|over|under|above|below|within))"
    r"\s?-?$",
    re.IGNORECASE,
)
# Levels of confidence are chosen, and times and sizes are mostly converted from other units.
_NOT_A_RESULT = re.compile(
    r"[\s-]?(?:(?:bootstrap\w* |wilson )?(?:CIs?|confidence|credible|intervals?)|level|significance"
    r"|[mµ]?s|sec(?:ond)?s?|min(?:ute)?s?|h|hrs?|hours?|days?|[KMGT]i?B|param\w*)\b",
    re.IGNORECASE,
)
_ROUGHLY = re.compile(
    r"(?:[~≈∼]|\\(?:approx|sim)|\b(?:about|around|roughly|approx\w*\.?|nearly|almost))\s?$", re.IGNORECASE
)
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
_COMPARISON = re.compile(
    r"Δ|∆|\\Delta|\b(?:gain|gap|drop|margin|differen|improv|increas|decreas|reduc|ratio\b|speed-?up|delta|change)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class StatedNumber:
    written: str
    value: float  # without its sign, which prose often turns into a word
    step: float  # of its last digit
    is_percent: bool
    compares: bool  # the words next to it call it a difference or a ratio
    sentence: Sentence

    @property
    def may_compare(self) -> bool:
        """True if its sentence, or its table's heading, speaks of a difference."""
        return bool(_COMPARISON.search(self.sentence.context if self.sentence.is_row else self.sentence.text))


def _parse_number(match: re.Match[str], sentence: Sentence, about_plot: bool) -> StatedNumber | None:
    before, after = (
        match.string[max(match.start() - 60, 0) : match.start()],
        match.string[match.end() : match.end() + 40],
    )
    digits, power, unit = match["digits"], match["power"], match["unit"] or ""
    digits = re.sub(r"^([1-9]\d{0,2}(?:,\d{3})+)(?!\d)", lambda whole: whole[1].replace(",", ""), digits)
    is_percent = "%" in unit or "cent" in unit
    # A comma marks decimals only in `84,7%`; elsewhere it may separate two whole numbers.
    digits = digits.replace(",", ".") if is_percent else digits
    # Whole numbers are years, counts and settings, which files seldom spell out. `0.5B` is a size.
    if "," in digits or not ("." in digits or power or is_percent) or unit in ("k", "K", "M", "B"):
        return None
    if _NAME_OR_BOUND.search(before) or _NOT_A_RESULT.match(after):
        return None
    scale = 10.0 ** int(power or 0) * _SCALES.get(unit, 1)
    value, step = float(digits) * scale, 10.0 ** -len(digits.partition(".")[2]) * scale
    if not value or (is_percent and value == 100):
        return None
    if _ROUGHLY.search(before):
        step = max(step, value / 10)
    if about_plot and value < 99.5 * step:  # two digits can be read off a plot
        return None
    compares = bool(_COMPARES_BEFORE.search(before) or _COMPARES_AFTER.match(after))
    return StatedNumber(match[0], value, step, is_percent, compares, sentence)


def stated_numbers(report: str) -> Iterator[StatedNumber]:
    for sentence in report_sentences(report):
        if _NOT_OWN_RESULT.search(sentence.text):
            continue
        about_plot = not sentence.is_row and bool(_PLOT.search(sentence.text) or _PLOT.search(sentence.context))
        matches = _NUMBER.finditer(sentence.text.translate(_PLAIN))
        found = [number for match in matches if (number := _parse_number(match, sentence, about_plot))]
        shares = [number.value for number in found if number.is_percent]
        # Shares of a whole are worked out from counts, or are a pie chart's labels.
        if sentence.is_row or len(shares) < 3 or abs(sum(shares) - 100) > 0.5:
            yield from found
