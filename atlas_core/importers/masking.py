"""Replaces keys, tokens and passwords with placeholders, in a text or in all the texts of a run."""

import re
from collections.abc import Callable, Iterator, Set
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from atlas_core.importers.secret_patterns import Found, find_secrets, is_distinctive
from atlas_core.paths import portable_path, without_home
from atlas_core.records import Run

T = TypeVar("T")
Secrets = dict[str, str]  # each secret, by its placeholder
_PLACEHOLDER = re.compile(r"\[secret-[0-9a-f]{4,8}\]")
# Names and ids are left as they are: they identify the run.
_TEXT_FIELDS = ("messages", "task", "policy", "details", "termination", "research", "labels", "evidence", "job")
_LONGEST_SECRET = 4000


def placeholder(secret: str) -> str:
    """The same for the same secret everywhere. A short secret could be guessed, so its hash is too short to name it."""
    return f"[secret-{sha256(secret.encode()).hexdigest()[: 8 if len(secret) >= 20 else 4]}]"


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of records or JSON values, with `change` applied to every text in them."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return type(value)(map_texts(item, change) for item in value)
    if isinstance(value, dict):
        return {map_texts(name, change): map_texts(item, change) for name, item in value.items()}
    if isinstance(value, msgspec.Struct):
        changed = {name: new for name, old in asdict(value).items() if (new := map_texts(old, change)) != old}
        return replace(value, **changed)
    return value


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _texts_of(run: Run) -> dict[str, Any]:
    return {name: getattr(run, name) for name in _TEXT_FIELDS}


def _pattern(found: Found) -> str:
    secret = re.escape(found.secret)
    return rf"(?<={re.escape(found.before)}){secret}(?!\w)" if found.before else secret


def _longest_first(found: Found) -> tuple[int, str]:
    return -len(found.secret), _pattern(found)


class _Places:
    """Finds any number of secrets in one pass over a text."""

    def __init__(self, secrets: Set[Found]) -> None:
        self.by_text: dict[str, list[Found]] = {}
        self.lengths: dict[str, set[int]] = {}  # by their first characters
        self.width = min(8, *(len(each.before + each.secret) for each in secrets))
        for each in secrets:
            self.by_text.setdefault(text := each.before + each.secret, []).append(each)
            self.lengths.setdefault(text[: self.width], set()).add(len(text))
        first, *rest = (f"[{re.escape(''.join(sorted(set(column))))}]" for column in zip(*self.lengths, strict=True))
        self.possible_start = re.compile(f"{first}(?={''.join(rest)})")

    def stretches(self, text: str) -> Iterator[tuple[int, int, set[Found]]]:
        """The start, end and secrets of each stretch. Secrets that touch share one, with the character after them."""
        start, end, secrets = 0, 0, set[Found]()
        for at in map(re.Match.start, self.possible_start.finditer(text)):
            for length in self.lengths.get(text[at : at + self.width], ()):
                if here := self.by_text.get(text[at : at + length]):
                    if at >= end:
                        yield start, end, secrets
                        start, secrets = at, set()
                    end = max(end, at + length + 1)
                    secrets.update(here)
        yield start, end, secrets


def _replaced(value: T, secrets: Set[Found], used: Secrets) -> T:
    if not secrets:
        return value
    places = _Places(secrets)

    def change(text: str) -> str:
        parts, done, replaced = [], 0, set()
        for start, end, present in places.stretches(text):
            stretch = text[start:end]
            for each in sorted(present, key=_longest_first):
                stretch, count = re.subn(_pattern(each), placeholder(each.secret), stretch)
                if count:
                    replaced.add(each)
            parts += [text[done:start], stretch]
            done = end
        used.update((placeholder(each.secret), each.secret) for each in sorted(replaced, key=_longest_first))
        return "".join(parts) + text[done:]

    result: T = map_texts(value, change)
    return result


def masked(value: T, found: Secrets | None = None) -> T:
    """A text, run or JSON value with placeholders for its secrets, which are added to `found`.

    A secret that is recognised in one place is masked wherever else the value repeats it. So are those that are in
    `found` already, unless they could be ordinary words.
    """
    if isinstance(value, Run):
        return replace(value, **masked(_texts_of(value), found))
    secrets = {Found(secret) for secret in (found or {}).values() if is_distinctive(secret)}
    secrets |= {Found(msgspec.json.decode(f'"{spelt}"'), before) for spelt, before in find_secrets(_json(value))}
    return _replaced(value, secrets, {} if found is None else found)


def unmasked(run: Run, secrets: Secrets) -> Run:
    def restored(text: str) -> str:
        return _PLACEHOLDER.sub(lambda match: secrets.get(match[0], match[0]), text)

    return replace(run, **map_texts(_texts_of(run), restored))


def _secrets_behind(plain: str, hidden: str) -> Secrets:
    """What one text has where another, otherwise the same, has placeholders."""
    secrets = {}
    while match := _PLACEHOLDER.search(hidden):
        if not plain.startswith(hidden[: match.start()]):
            break
        plain, hidden = plain[match.start() :], hidden[match.end() :]
        starts = (plain[:length] for length in range(1, min(len(plain), _LONGEST_SECRET) + 1))
        secret = match[0] if plain.startswith(match[0]) else next((x for x in starts if placeholder(x) == match[0]), "")
        if not secret:
            break
        secrets[match[0]], plain = secret, plain[len(secret) :]
    return secrets


def masked_alike(first: Run, second: Run) -> tuple[Run, Run]:
    """Two copies of a log, ready to be compared: one may have kept its secrets, or have ended before one was known."""
    if not _PLACEHOLDER.search(_json([_texts_of(first), _texts_of(second)])):
        return first, second
    first, second = masked(first), masked(second)
    secrets: Secrets = {}
    for pair in zip(map(_json, first.messages), map(_json, second.messages), strict=False):
        secrets |= _secrets_behind(*pair) | _secrets_behind(*reversed(pair))
    hidden = {Found(secret) for name, secret in secrets.items() if secret != name}
    first, second = (replace(run, messages=_replaced(run.messages, hidden, {})) for run in (first, second))
    return first, second


def masked_as(stored: Run, incoming: Run) -> Run:
    """`stored` with the texts of `incoming`, if they differ only in which secrets are masked."""

    def log(run: Run) -> dict[str, Any]:
        return {name: getattr(run, name) for name in ("messages", "task", "policy", "research")}

    if log(stored) == log(incoming):
        return stored
    first, second = masked_alike(stored, incoming)
    return replace(first, **log(incoming)) if log(first) == log(second) else stored


def without_paths(run: Run) -> Run:
    """The run as other people may see it: it does not say where on this machine its files were."""
    source = portable_path(run.source)
    folder = "" if source == run.source else run.source.removesuffix(source.rpartition("/")[2])
    details = map_texts(run.details, lambda text: without_home(text.replace(folder, "") if folder[3:] else text))
    return replace(
        run, source=source, outcome_from=run.outcome_from and portable_path(run.outcome_from), details=details
    )
