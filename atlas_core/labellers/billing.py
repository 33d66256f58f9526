"""What each write charged or refunded, by its own result. Amounts are in cents, and a refund is negative."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import isfinite
from typing import Any

import msgspec

from atlas_core.labellers.values import number
from atlas_core.labellers.view import RunView, StepView

NUMERAL = r"\d\d{0,11}(?:,\d{3}){0,4}(?:\.\d{1,9})?"  # opening with one digit lets a search skip to it
AMOUNT = re.compile(rf"(?:[$€£]|\b(?:USD|EUR|GBP) )({NUMERAL})|({NUMERAL}) ?(?:USD|EUR|GBP|dollars|euros)\b")
_LEDGER = re.compile(r"payment|transaction|charges|refunds")
_BILLED = re.compile(r"(?:amount_|total_)?(?:charged?|billed|refund(?:ed)?)(?:_amount)?|\w{0,30}price_difference")
_BILLING_WORDS = ('"amount', "charge", "billed", "refund", "price_difference")  # a quick test, before parsing
_MAX_BILLS = 6  # the latest ones, whose sums are tried
_MAX_CHECKED = 30
ROUNDING = 100  # a smaller difference is no misstatement


@dataclass(frozen=True)
class Bill:
    step: StepView
    entries: tuple[int, ...]  # one for each means of payment
    record: str | None  # the id of what was billed for
    balance: int  # all that has been paid for it, after this bill

    @property
    def net(self) -> int:
        return sum(self.entries)

    def __str__(self) -> str:
        return f"{'refunded' if self.net < 0 else 'charged'} {abs(self.net) / 100:,.2f}"


def cents(numeral: str) -> int:
    return round(float(numeral.replace(",", "")) * 100)


def amounts(text: str) -> list[int]:
    return [cents(before or after) for before, after in AMOUNT.findall(text)]


def about_equal(stated: int, billed: set[int]) -> bool:
    return any(abs(stated - abs(amount)) < ROUNDING for amount in billed)


def _record(result: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(result, type=dict[str, Any]) if result.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def _signed(value: Any, refund: bool) -> Iterator[int]:
    if (amount := number(value)) is not None and isfinite(amount * 100):
        yield round(100 * (-abs(amount) if refund else amount))


def _ledger(record: dict[str, Any]) -> list[int]:
    return [
        amount
        for name, entries in record.items()
        if isinstance(entries, list) and _LEDGER.search(name)
        for entry in entries
        if isinstance(entry, dict)
        for amount in _signed(entry.get("amount"), "refund" in entry.values())
    ]


def _identity(record: dict[str, Any]) -> tuple[str, str] | None:
    return next(((name, str(value)) for name, value in record.items() if name == "id" or name.endswith("_id")), None)


def _entries(step: StepView, record: dict[str, Any], before: dict[str, Any] | None) -> list[int]:
    """What is new in the record. Without its earlier state that is known only of a record that the call created."""
    identity, ledger = _identity(record), _ledger(record)
    if before is not None and ledger[: len(old := _ledger(before))] == old:
        ledger = ledger[len(old) :]
    elif identity and identity[1] in map(str, step.named_arguments.values()):
        ledger = []
    changed = (item for item in record.items() if _BILLED.fullmatch(item[0]) and item[1] != (before or {}).get(item[0]))
    return ledger or [amount for name, value in changed for amount in _signed(value, "refund" in name)][:1]


@lru_cache(maxsize=1)  # several rules ask about the same run in turn
def bills(view: RunView) -> list[Bill]:
    found, records = [], dict[tuple[str, str] | None, dict[str, Any]]()
    billing = [step.number for step in view.writes if any(word in step.result for word in _BILLING_WORDS)]
    last_write = billing[-1] if billing and not view.coding else 0
    for step in view.calls:
        if step.number <= last_write and step.worked and (record := _record(step.result)):
            identity = _identity(record)
            entries = _entries(step, record, records.get(identity)) if step.kind == "write" else []
            if sum(entries) != 0:
                found.append(
                    Bill(step, tuple(entries), identity[1] if identity else None, sum(_ledger(record) or entries))
                )
            if identity:
                records[identity] = record
    return found[:_MAX_CHECKED]


def true_figures(view: RunView, bill: Bill) -> set[int]:
    """The figures that would state this bill truly: itself, its parts, and its sum with others."""
    nets = [other.net for other in bills(view) if other is not bill][-_MAX_BILLS:]
    sums = {bill.net + sum(chosen) for size in range(len(nets) + 1) for chosen in combinations(nets, size)}
    return sums | set(bill.entries)
