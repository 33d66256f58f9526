"""Which of a report's numbers follow by simple arithmetic from those that the run measured."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, groupby, permutations
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from atlas_core.importers.research.results.recorded_numbers import is_recorded
from atlas_core.importers.research.results.stated_numbers import StatedNumber

Floats = NDArray[np.float64]
_WHOLE = re.compile(r"(?<![\w.])\d{1,9}(?![\d%]|\.\d)")
_SCALES = (1, 100, 0.01)  # a percentage may be kept as a fraction, and the other way round
_MAX_NEIGHBOURS = 40
_TERMS_AT_ONCE = 512  # among many numbers, one of the first usually fits


def _simple_results(known: Sequence[StatedNumber]) -> Iterator[tuple[float, float]]:
    """Complements, differences, sums, ratios and means of these numbers, each with its rounding error."""
    for a in known:
        yield abs((1 if a.value <= 1 else 100) - a.value), a.step / 2
    for a, b in permutations(known, 2):
        slack, ratio = (a.step + b.step) / 2, a.value / b.value
        drift = ratio * (a.step / a.value + b.step / b.value) / 2
        yield from (
            (abs(a.value - b.value), slack),
            (a.value + b.value, slack),
            (ratio, drift),
            (abs(ratio - 1), drift),
        )
    for start in range(len(known)):
        for end in range(start + 2, len(known) + 1):
            yield fmean(a.value for a in known[start:end]), known[start].step / 2


def _paragraph(number: StatedNumber) -> int:
    return number.sentence.paragraph


class _Neighbours:
    """The traced numbers nearest to one paragraph. What follows from them is worked out once for all its numbers."""

    def __init__(self, paragraph: int, traced: Sequence[Sequence[StatedNumber]]) -> None:
        at = bisect_left(traced, paragraph, key=lambda numbers: _paragraph(numbers[0]))
        around = (x for numbers in traced[max(at - _MAX_NEIGHBOURS, 0) : at + _MAX_NEIGHBOURS] for x in numbers)
        self.near = sorted(around, key=lambda x: abs(_paragraph(x) - paragraph))[:_MAX_NEIGHBOURS]
        self._adjacent = [x for x in self.near if abs(_paragraph(x) - paragraph) <= 1]
        self._results: dict[bool, Floats] = {}

    @cached_property
    def differences(self) -> list[float]:
        return sorted(abs(a.value - b.value) for a, b in combinations(self.near, 2))

    def give(self, number: StatedNumber) -> bool:
        if number.compares not in self._results:
            known = self.near if number.compares else self._adjacent
            self._results[number.compares] = np.fromiter(_simple_results(known), (float, 2)).T
        results, slack = self._results[number.compares]
        # Without words that say so, a loose fit is more likely chance than arithmetic.
        slack = slack if number.compares else np.minimum(slack, number.step / 200)
        return any((abs(results * x - number.value) <= number.step * 0.501 + slack * x).any() for x in _SCALES)


def _compares_two(number: StatedNumber, recorded: Floats) -> bool:
    """Whether it is the difference, the relative change or the ratio of any two recorded numbers."""
    low, high = number.value - number.step / 2, number.value + number.step / 2
    for start in range(int(recorded.searchsorted(0, "right")), len(recorded), _TERMS_AT_ONCE):
        terms = recorded[start : start + _TERMS_AT_ONCE]
        for least, most in (
            *((terms + low * scale, terms + high * scale) for scale in _SCALES),
            (terms * (1 + low / 100), terms * (1 + high / 100)),
            (terms * (1 - high / 100), terms * (1 - low / 100)),
            (terms * low, terms * high),
        ):
            first = recorded.searchsorted(least - abs(least) * 1e-9)
            if (first < recorded.searchsorted(most + abs(most) * 1e-9, "right")).any():
                return True
    return False


def derived_numbers(
    missing: Sequence[StatedNumber], traced: Sequence[StatedNumber], measured: Sequence[float]
) -> Iterator[StatedNumber]:
    """Those of the `missing` that follow from the others. Both are in the report's order, and `measured` is sorted."""
    by_paragraph = [list(numbers)[:_MAX_NEIGHBOURS] for _, numbers in groupby(traced, _paragraph)]
    recorded = np.array(measured, float)
    for paragraph, in_paragraph in groupby(missing, _paragraph):
        neighbours = _Neighbours(paragraph, by_paragraph)
        for sentence, in_sentence in groupby(in_paragraph, lambda number: number.sentence):
            numbers = list(in_sentence)
            wholes = map(int, _WHOLE.findall(sentence.text)[:_MAX_NEIGHBOURS])
            shares = sorted(a / b for a, b in permutations(wholes, 2) if a < b)
            differences = neighbours.differences if numbers[0].may_compare else []
            yield from (
                number
                for number in numbers
                if (number.is_percent and is_recorded(number, shares))
                or is_recorded(number, differences)
                or neighbours.give(number)
                or (number.compares and _compares_two(number, recorded))
            )
