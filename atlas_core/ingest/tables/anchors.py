"""Where in a run a table's row points, and the steps of a placeholder run."""

from collections.abc import Sequence
from typing import Final

from msgspec.structs import replace

from atlas_core.ingest.tables.label_rows import LabelRow
from atlas_core.records import Run, Step

UNKNOWN_STEP: Final = "unknown"  # a table shows that a step was taken, but not its decision or its outcome
Anchor = tuple[int | None, int | None, int | None]  # message, call and step


def has_own_steps(run: Run) -> bool:
    return bool(run.messages) or any(step.decision != UNKNOWN_STEP for step in run.steps)


def _step(number: int, message: int, call: int | None) -> Step:
    return Step(number, message, UNKNOWN_STEP, UNKNOWN_STEP, call)


def has_position(run: Run, step: Step) -> bool:
    """True if a table gave this step's position, and not just its number."""
    earliest = run.steps[step.number - 2].message + 1 if step.number > 1 else 0
    return step.call is not None or step.message != earliest


def with_listed_steps(run: Run, rows: Sequence[LabelRow]) -> Run:
    """Gives a run with no steps of its own the steps that these rows mention."""
    if has_own_steps(run):
        return run
    steps = list(run.steps)
    given = {row.step: (row.message, row.call) for row in rows if row.step and row.message is not None}
    for number in range(len(steps) + 1, max(max(row.step or 0, row.steps or 0) for row in rows) + 1):
        # With no position given, a step gets the earliest that it could have.
        steps.append(_step(number, *given.get(number, (steps[-1].message + 1 if steps else 0, None))))
    positions = {(step.message, step.call) for step in steps}
    unnumbered = {(row.message, row.call) for row in rows if row.message is not None and not row.step} - positions
    if not unnumbered:
        return replace(run, steps=tuple(steps))
    order = sorted(positions | unnumbered, key=lambda position: (position[0], position[1] or 0))
    numbers = {position: number for number, position in enumerate(order, start=1)}
    renumbered = {step.number: numbers[step.message, step.call] for step in steps}
    return replace(
        run,
        steps=tuple(_step(number, *position) for position, number in numbers.items()),
        labels=tuple(replace(label, step=renumbered.get(label.step or 0)) for label in run.labels),
        checks=tuple(replace(c, failed_steps=tuple(renumbered.get(n, n) for n in c.failed_steps)) for c in run.checks),
    )


class Positions:
    """Converts between a run's step numbers and its positions among messages and calls."""

    def __init__(self, run: Run) -> None:
        self._run, self._has_own_steps = run, has_own_steps(run)
        self._steps: dict[tuple[int, int | None], Step] = {(s.message, None): s for s in reversed(run.steps)}
        self._steps |= {(s.message, s.call or 0): s for s in run.steps}

    def of(self, step: int | None, message: int | None, call: int | None) -> Anchor:
        """Completes a step, or a message and call, to all three. Raises LookupError if the run has no such place."""
        steps, messages = self._run.steps, self._run.messages
        if step is not None:
            if step > len(steps):
                raise LookupError(f"there is no step {step}: the run has {len(steps)}")
            found = steps[step - 1]
            if not self._has_own_steps:
                return message, call, step
            if message not in (None, found.message):
                raise LookupError(f"step {step} is message {found.message}, not {message}. Clear one of the two")
            return found.message, found.call, step
        if message is None:
            return None, None, None
        if at := self._steps.get((message, call)):
            return at.message, at.call, at.number
        if messages and message >= len(messages):
            raise LookupError(f"there is no message {message}: the run's are 0 to {len(messages) - 1}")
        return message, call, None
