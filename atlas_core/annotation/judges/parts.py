"""Renders a run as text for a judge, split into parts that fit the model's context."""

import bisect
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from atlas_core.annotation.judges.chat import BadReply, as_text, estimate_tokens
from atlas_core.records import Call, Run, Step

_MIN_STEP_TOKENS = 200  # tokens, for steps
_OWN_SHARE = 0.7  # of a part's tokens; the rest repeats what came just before
_NOTE = (
    "[note]\nThis is part {n} of {of} of a long run. Judge only what follows [judge from here]: {steps}. Earlier and "
    "later text is not all shown, so report nothing as unsupported or undone that it could account for.\n"
)
_NOTE_TOKENS = 130
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts without spaces, where each character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_GAP = re.compile(r"\.\.\.|…")
CallWriter = Callable[[Call], str]


@dataclass(frozen=True)
class Block:
    heading: str
    text: str
    step: int | None = None
    continued: bool = False

    def __str__(self) -> str:
        """Indented, so that no text of the run can pass for a heading."""
        lines = "".join(f"  {line}\n" for line in self.text.splitlines() if line.strip())
        return f"[{self.heading}, continued]\n{lines}" if self.continued else f"[{self.heading}]\n{lines}"


@dataclass(frozen=True)
class Part:
    text: str
    steps: Mapping[int, str]  # the steps to judge, each with the text that a finding may quote
    starting_steps: tuple[int, ...]  # the steps that begin in this part


def _words(text: str) -> str:
    return " ".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def quoted_lines(quote: str, lines: Sequence[str]) -> range:
    """The indexes of the first lines that hold the quotation's words, in order. Empty if there are none."""
    pieces = [words for piece in _GAP.split(quote) if (words := _words(piece))]
    if not pieces:
        holding = (range(n, n + 1) for n, line in enumerate(lines) if quote.strip() and quote.strip() in line)
        return next(holding, range(0))
    spaced = [f" {words}" if (words := _words(line)) else "" for line in lines]
    text, starts, end = "".join(spaced) + " ", [], 0
    for piece in pieces:
        starts.append(text.find(f" {piece} ", end))
        if starts[-1] < 0:
            return range(0)
        end = starts[-1] + len(piece) + 1
    ends = list(itertools.accumulate(map(len, spaced)))
    return range(bisect.bisect_right(ends, starts[0]), bisect.bisect_left(ends, end) + 1)


def quoted(quote: str, text: str) -> bool:
    """Whether the quotation's words are in the text, in order. Case, punctuation and marked gaps do not matter."""
    return bool(quoted_lines(quote, [text]))


def policy_of(run: Run) -> str:
    first = run.messages[0].content if run.messages and run.messages[0].role == "system" else ""
    return first if run.policy in first else f"{first}\n{run.policy}".strip()


def _as_json(call: Call) -> str:
    return f"{call.name}({as_text(call.arguments)})"


def unescaped(call: Call) -> str:
    """With each text argument as it is, so that a script reads as a script."""
    if not isinstance(call.arguments, dict):
        return _as_json(call)
    return f"{call.name}({', '.join(f'{name}={as_text(value)}' for name, value in call.arguments.items())})"


def _step_blocks(run: Run, step: Step, write: CallWriter) -> Iterator[Block]:
    message, name = run.messages[step.message], f"step {step.number}"
    if step.call is None:
        yield Block(f"{name}: message", message.content.strip() or "(an empty message)", step.number)
        return
    if message.content.strip() and not step.call:
        yield Block(f"{name}: text with the call", message.content, step.number)
    yield Block(f"{name}: call", write(message.tool_calls[step.call]), step.number)
    if step.result is not None:
        result = run.messages[step.result]
        yield Block(f"{name}: {'error' if result.error else 'result'}", result.content, step.number)


def blocks_of(run: Run, write: CallWriter = _as_json) -> Iterator[Block]:
    """The agent's private reasoning is left out: only some logs have it, and it is not an action."""
    results = {step.result for step in run.steps}
    steps: dict[int, list[Step]] = {}
    for step in run.steps:
        steps.setdefault(step.message, []).append(step)
    headings = {"assistant": "said for the agent by the harness", "tool": "other tool result"}
    for index, message in enumerate(run.messages):
        if index in steps:
            for step in steps[index]:
                yield from _step_blocks(run, step, write)
        elif index not in results and (index or message.role != "system"):
            calls = "\n".join(map(write, message.tool_calls))
            yield Block(headings.get(message.role, message.role), f"{message.content}\n{calls}")


def quotable_text(*renderings: Iterable[Block]) -> dict[int, str]:
    """What a finding on each step may quote."""
    texts: dict[int, list[str]] = {}
    for block in itertools.chain(*renderings):
        if block.step is not None:
            texts.setdefault(block.step, []).append(block.text)
    return {step: "\n".join(pieces) for step, pieces in texts.items()}


def _size(block: Block) -> int:
    return estimate_tokens(str(block))


def _pieces(block: Block, max_tokens: int) -> list[Block]:
    if _size(block) <= max_tokens or len(block.text) < 2:
        return [block]
    half = len(block.text) // 2
    cut = max(block.text.rfind(" ", half // 2, half), 0) or half
    first = Block(block.heading, block.text[:cut], block.step, block.continued)
    return [
        *_pieces(first, max_tokens),
        *_pieces(Block(block.heading, block.text[cut:], block.step, True), max_tokens),
    ]


def _count_fitting(blocks: Sequence[Block], max_tokens: int) -> int:
    """How many of the first blocks fit."""
    for n, block in enumerate(blocks):
        if (max_tokens := max_tokens - _size(block)) < 0:
            return n
    return len(blocks)


def _steps_in(blocks: Sequence[Block]) -> list[int]:
    return list(dict.fromkeys(block.step for block in blocks if block.step is not None))


def split(run: Run, max_tokens: int) -> list[Part]:
    """Parts of at most `max_tokens` tokens. Each holds the policy and the task; together they hold every word."""
    given = {"policy": policy_of(run), "task": run.task.instruction}
    preamble = "".join(str(Block(name, text)) for name, text in given.items() if text.strip())
    blocks = list(blocks_of(run))
    # In JSON, "\nimport" would hide the word "import".
    quotable = quotable_text(blocks, (b for b in blocks_of(run, unescaped) if b.heading.endswith(": call")))
    if estimate_tokens(whole := preamble + "".join(map(str, blocks))) <= max_tokens:
        return [Part(whole, quotable, tuple(quotable))]
    max_tokens -= estimate_tokens(preamble) + _NOTE_TOKENS
    if max_tokens < _MIN_STEP_TOKENS:
        raise BadReply("too long: the instructions, policy and task leave no room for steps; raise --context")
    own_tokens = int(max_tokens * _OWN_SHARE)
    blocks = [piece for block in blocks for piece in _pieces(block, own_tokens // 2)]
    bounds = [0]
    while bounds[-1] < len(blocks):
        bounds.append(bounds[-1] + max(_count_fitting(blocks[bounds[-1] :], own_tokens), 1))
    parts: list[Part] = []
    for n, (start, end) in enumerate(itertools.pairwise(bounds), start=1):
        own, seen = blocks[start:end], set(_steps_in(blocks[:start]))
        before = blocks[start - _count_fitting(blocks[:start][::-1], max_tokens - sum(map(_size, own))) : start]
        steps = _steps_in(own)
        starting_steps = tuple(step for step in steps if step not in seen)
        named = f"steps {steps[0]} to {steps[-1]}" if steps else "no step, so there is nothing to report"
        note = _NOTE.format(n=n, of=len(bounds) - 1, steps=named)
        text = f"{preamble}{note}{''.join(map(str, before))}[judge from here]\n{''.join(map(str, own))}"
        parts.append(Part(text, {step: quotable[step] for step in steps}, starting_steps))
    return parts
