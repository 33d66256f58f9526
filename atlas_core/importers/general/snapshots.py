"""Joins the records of one conversation. A request repeats all that came before it, and so does a snapshot."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import accumulate, count
from typing import Any

from atlas_core.importers.chat import as_dict, as_number
from atlas_core.importers.general.fields import first_text, first_value
from atlas_core.importers.general.layouts import SESSION_KEYS, Entry
from atlas_core.importers.general.parts import unshown
from atlas_core.importers.general.record_fields import SCORE_KEYS, scores_in, with_nested
from atlas_core.importers.general.shapes import unwrapped
from atlas_core.records import Message, digest

TASK_KEYS = ("task_id", "instance_id", "problem_id", "question_id", "example_id", "sample_id", "task_name")
TRIAL_KEYS = ("trial", "_ng_rollout_index", "rollout_index", "epoch", "attempt")
ID_KEYS = ("id", "uuid", "custom_id")


@dataclass
class Exchange:
    """An entry, with the messages that its format's importer read from it."""

    entry: Entry
    messages: list[Message]
    response: dict[str, Any] = field(default_factory=dict)
    tokens: float | None = None
    termination: str | None = None
    plain: list[Message] | None = None  # what identifies the run, if not `messages`

    def __post_init__(self) -> None:
        record, request = self.entry.record, self.entry.request
        holders = (request.get("metadata"), record.get("result"), record.get("info"), record.get("metadata"), record)
        self.stated = {k.lower(): v for holder in holders for k, v in as_dict(holder).items() if v is not None}
        self.fields = with_nested(self.stated)
        self.model = first_text(request, "model", "modelId") or first_text(self.fields, "model", "model_name")
        said = [unwrapped(message) or as_dict(message) for message in self.entry.given]
        self.model = self.model or next(filter(None, map(_model_of, (self.response, *said))), None)
        self.unshown = list(unshown(self.entry.given))
        # Data sets keep these beside the messages, which say only `<image>`.
        self.attached = first_value(self.fields, "images", "image", "videos", "video", "audios", "audio")
        self.error = self.response.get("error") or _stated_error(record) or self.fields.get("harness_error")
        status = as_number(as_dict(record.get("response")).get("status_code")) or 200
        self.error = self.error or (f"HTTP {status:.0f}" if status >= 400 else None)


def _stated_error(record: dict[str, Any]) -> Any:
    return None if record.get("error") in ("None", "none", "null", "nan") else record.get("error")


def _model_of(reply: dict[str, Any]) -> str | None:
    return first_text(reply, "model") or first_text(as_dict(reply.get("response_metadata")), "model_name", "model")


def _group(exchange: Exchange) -> tuple[str | None, ...]:
    """Records that differ in any of these are different runs. A request's own id is new each time."""
    is_whole = exchange.entry.response is None and "step" not in exchange.fields
    own = (*ID_KEYS, "traj_id", "trajectory_id") if is_whole else ()
    key_groups = (SESSION_KEYS, TASK_KEYS, TRIAL_KEYS, own, ("agent", "agent_name"), ("condition",), ("variant",))
    given = digest([exchange.attached, exchange.fields.get("tools")]) if is_whole else None
    return exchange.model, given, *(first_text(exchange.fields, *keys) for keys in key_groups)


def _non_system_indexes(messages: list[Message]) -> list[int]:
    """System messages are not compared, since a harness may rewrite its prompt for each request."""
    return [index for index, message in enumerate(messages) if message.role != "system"]


def _prefix_hashes(messages: list[Message]) -> list[int]:
    compared = [messages[index] for index in _non_system_indexes(messages)]
    hashes = (
        hash((m.role, m.content.strip(), *((c.name, c.id or digest(c.arguments)) for c in m.tool_calls)))
        for m in compared
    )
    return list(accumulate(hashes, lambda before, message_hash: hash((before, message_hash))))


@dataclass(eq=False)
class Conversation:
    exchanges: list[Exchange]
    messages: list[Message]

    @property
    def is_open(self) -> bool:
        """True if a later record may continue it. A score ends a run, unless each step has one."""
        fields = self.exchanges[-1].fields
        if any("from" in as_dict(message) for message in self.exchanges[-1].entry.given[:1]):
            return False  # ShareGPT's data sets hold whole conversations, many of which open alike
        return "step" in fields or not (any(key in fields for key in SCORE_KEYS) or scores_in(fields))

    def showed_the_same(self, later: Exchange) -> bool:
        """Whether the images and files behind the placeholders are the same, too."""
        return all(ours == theirs for ours, theirs in zip(self.exchanges[-1].unshown, later.unshown, strict=False))

    def extend(self, exchange: Exchange, repeated: int) -> None:
        """What was read first is kept, since a repeat often lacks the reasoning."""
        start = _non_system_indexes(exchange.messages)[repeated - 1] + 1 if repeated else 0
        known = [] if repeated else [message for message in self.messages if message.role == "system"]
        self.messages += [message for message in exchange.messages[start:] if message not in known]
        self.exchanges.append(exchange)


_Queue = deque[tuple[int, Conversation]]  # each with its place in the order of arrival


class _Waiting:
    """The open conversations, indexed so that a record is compared only with those that it could continue."""

    def __init__(self) -> None:
        # By messages, then by whether the request failed and how many images it showed, then by the last of those.
        self._queues: dict[object, dict[tuple[bool, int], dict[tuple[str, ...], _Queue]]] = {}
        self._arrivals = count()

    def add(self, key: object, conversation: Conversation) -> None:
        last = conversation.exchanges[-1]
        failed = bool(last.error) and last.entry.response is not None
        by_image = self._queues.setdefault(key, {}).setdefault((failed, len(last.unshown)), defaultdict(deque))
        by_image[tuple(last.unshown[-1:])].append((next(self._arrivals), conversation))

    def take(self, key: object, later: Exchange, only_failed: bool) -> Conversation | None:
        """Removes and returns the earliest that showed the same."""
        queues: list[_Queue] = []
        for (failed, shown), by_image in self._queues.get(key, {}).items():
            if failed or not only_failed:
                image = tuple(later.unshown[:shown][-1:])
                queues += by_image.values() if shown > len(later.unshown) else [by_image[image]]
        firsts = ((next((each for each in queue if each[1].showed_the_same(later)), None), queue) for queue in queues)
        if not (found := [(first, queue) for first, queue in firsts if first]):
            return None
        first, queue = min(found, key=lambda pair: pair[0][0])
        queue.remove(first)
        return first[1]


def conversations(exchanges: list[Exchange]) -> list[Conversation]:
    found: list[Conversation] = []
    waiting = _Waiting()
    by_response: dict[str | None, Conversation] = {}
    for exchange in exchanges:
        group, prefixes = _group(exchange), _prefix_hashes(exchange.messages)
        previous = first_text(exchange.entry.request, "previous_response_id")
        previous = previous or first_text(exchange.response, "previous_response_id")
        conversation = by_response.pop(previous, None) if previous else None
        repeated = 0
        for length in range(0 if conversation else len(prefixes), 0, -1):
            # Only a failed request is sent again unchanged; two runs that read alike stay two.
            if conversation := waiting.take((group, prefixes[length - 1]), exchange, length == len(prefixes)):
                repeated = length
                break
        if conversation:
            conversation.extend(exchange, repeated)
        else:
            found.append(conversation := Conversation([exchange], list(exchange.messages)))
        if conversation.is_open:
            by_response[first_text(exchange.response, "id")] = conversation
            if prefixes and not previous:
                waiting.add((group, prefixes[-1]), conversation)
    return found
