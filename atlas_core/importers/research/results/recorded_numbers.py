"""The numbers in a run's text, and whether a report's number is among them."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from atlas_core.importers.research.results.stated_numbers import StatedNumber

_NUMBER = re.compile(r"(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:[eE][-+]?\d{1,2})?")
_WITH_COMMA = re.compile(r"(?<![\d,.])(?:(\d{1,3}(?:,\d{3}){1,5}(?:\.\d+)?)|(\d{1,9},\d{1,15}))(?![\d,.])")


def numbers_in(text: str) -> set[float]:
    written = set(_NUMBER.findall(text))
    written |= {grouped.replace(",", "") or decimal.replace(",", ".") for grouped, decimal in _WITH_COMMA.findall(text)}
    return set(map(float, written))


def _any_between(recorded: Sequence[float], low: float, high: float) -> bool:
    at = bisect_left(recorded, low - abs(low) * 1e-9)
    return at < len(recorded) and recorded[at] <= high + abs(high) * 1e-9


def is_recorded(number: StatedNumber, recorded: Sequence[float]) -> bool:
    """Whether a recorded number gives this one when it is rounded or truncated."""
    low, high = number.value - number.step / 2, number.value + number.step * 0.999
    # A table's heading may hold the percent sign.
    may_be_percent = number.is_percent or 1 < number.value <= 100
    scales = (1, 0.01) if may_be_percent else (1, 100) if number.value <= 1 else (1,)
    return any(_any_between(recorded, low * scale, high * scale) for scale in scales)
