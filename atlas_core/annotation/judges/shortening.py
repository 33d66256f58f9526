"""Renders a run as one text that fits the model's context, for a judge whose answer rests on the whole run.

Each text gets a share, and is cut in its middle to that many times one common length: the greatest at which all fits.
Only if that would leave too little of every step are whole steps left out, from the middle of the run.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from atlas_core.annotation.judges.chat import BadReply, as_text, estimate_tokens
from atlas_core.annotation.judges.parts import Block, Part, blocks_of, policy_of, quotable_text, unescaped
from atlas_core.records import Call, Run

Shared = tuple[Block, float]
TASK_SHARE = 40.0
_SHARES = {"result": 1.0, "text with the call": 1.5, "error": 2.0, "call": 3.0, "message": 4.0, "user": 12.0}
_CODING_POLICY_SHARE = 8.0  # a harness's standing text says little about one task
_LAST_STEPS, _LAST_FACTOR = 4, 2  # how a run ended counts for more
_FIRST_STEPS = 4  # in which an agent reads a task that was given as a file
_MIN_LENGTH = 50  # characters for a share of 1
_MARK_LENGTH = 20
_AS_BEFORE, _LONG_ARGUMENT = "(as before)", 40


def _without_repeats(latest: dict[tuple[str, str], str], call: Call) -> str:
    """Some tools are given the same long setting, such as a working folder, in call after call."""
    if not isinstance(call.arguments, dict) or len(call.arguments) < 2:
        return unescaped(call)
    arguments = {}
    for name, value in call.arguments.items():
        text = as_text(value)
        arguments[name] = _AS_BEFORE if len(text) > _LONG_ARGUMENT and latest.get((call.name, name)) == text else text
        latest[call.name, name] = text
    return unescaped(Call(call.name, arguments))


def _documents(text: str) -> set[str]:
    words = (word.strip("`'\"().,:;") for word in text.replace("=", " ").split())
    return {word.rpartition("/")[2] for word in words if word.endswith((".md", ".txt"))}


def _with_shares(run: Run, blocks: Sequence[Block]) -> Iterator[Shared]:
    if (policy := policy_of(run)).strip():
        yield Block("policy", policy), _CODING_POLICY_SHARE if run.coding else 2 * TASK_SHARE
    asked = next((block for block in blocks if block.heading == "user"), None)
    if (task := run.task.instruction.strip()) and not (asked and task in asked.text):
        yield Block("task", task), TASK_SHARE
    named, reads_task = _documents(task), False
    for block in blocks:
        kind = block.heading.rpartition(": ")[2]
        share = TASK_SHARE if block is asked or (reads_task and kind == "result") else _SHARES.get(kind, 2.0)
        step = block.step or 0
        reads_task = kind == "call" and step <= _FIRST_STEPS and bool(named & _documents(block.text))
        yield block, share * (_LAST_FACTOR if step and step > len(run.steps) - _LAST_STEPS else 1)


def _cut(block: Block, length: int) -> Block:
    text = block.text
    if len(text) <= length + _MARK_LENGTH:
        return block
    head, tail = text[: length // 2], text[len(text) - length // 2 :]
    return replace(block, text=f"{head} [… {len(text) - len(head) - len(tail)} cut …] {tail}")


def _shown(shared: Sequence[Shared], length: int, gap: range) -> list[Block]:
    """`gap` holds the steps to leave out. What was said between them goes too."""
    places = [n for n, (block, _) in enumerate(shared) if block.step and block.step in gap]
    before, after = (shared[: places[0]], shared[places[-1] + 1 :]) if places else (shared, ())
    marks = [Block(f"steps {gap[0]} to {gap[-1]} are left out", "")] if places else []
    head, tail = ([_cut(block, int(length * share)) for block, share in side] for side in (before, after))
    return [*head, *marks, *tail]


def _text(blocks: Sequence[Block], gap: range) -> str:
    steps = f"Steps {gap[0]} to {gap[-1]} are left out." if gap else "Every step is shown."
    note = (
        f"This run was too long, and is shortened. {steps} Long texts, results above all, are cut in the middle. "
        f"An argument given as {_AS_BEFORE} is the same as in that tool's previous call."
    )
    return "".join(map(str, [Block("note", note), *blocks]))


def shortened(run: Run, max_tokens: int, after: Sequence[Shared] = ()) -> Part:
    """The run, followed by `after`, in at most `max_tokens` tokens. It says what was left out."""
    blocks = list(blocks_of(run, unescaped))
    quotable = quotable_text(blocks)
    whole = "".join(str(block) for block, _ in [*_with_shares(run, blocks), *after])
    if estimate_tokens(whole) <= max_tokens:
        return Part(whole, quotable, tuple(quotable))
    shared = [*_with_shares(run, list(blocks_of(run, partial(_without_repeats, {})))), *after]
    steps = len(run.steps)

    def middle(count: int) -> range:
        first = (steps - count) // 3 + 1  # twice as many are kept from the end as from the start
        return range(first, first + count)

    def fits(length: int, gap: range) -> bool:
        return estimate_tokens(_text(_shown(shared, length, gap), gap)) <= max_tokens

    gap = middle(bisect_left(range(steps), True, key=lambda count: fits(_MIN_LENGTH, middle(count))))
    if len(gap) == steps:
        raise BadReply("too long: the instructions, policy and task leave no room for steps; raise --context")
    lengths = range(_MIN_LENGTH, max(len(whole), _MIN_LENGTH + 1))
    length = lengths[max(bisect_left(lengths, True, key=lambda length: not fits(length, gap)) - 1, 0)]
    shown = _shown(shared, length, gap)
    seen = {step: f"{text}\n{quotable[step]}" for step, text in quotable_text(shown).items()}
    return Part(_text(shown, gap), seen, tuple(seen))
