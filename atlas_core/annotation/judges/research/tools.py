"""What the judge can do with a run's folder: list, read and search. Every answer comes in numbered pages."""

import posixpath
from collections.abc import Iterable, Iterator

from atlas_core.importers.arft.artifacts import MAX_BYTES, MAX_ENTRIES, Artifacts, Unreadable
from atlas_core.importers.masking import masked
from atlas_core.paths import without_home
from atlas_core.text import counted

PAGE_CHARACTERS = 8000
_LINE_CHARACTERS = 1000
_MAX_MATCHES = 500
_MAX_SEARCHED = 256 * 2**20
_AROUND_MATCH = 150


def relative_path(path: str) -> str:
    """The path as the folder's index spells it, or "" for the folder itself. A path outside it matches no entry."""
    normal = posixpath.normpath(path.strip().replace("\\", "/"))
    return "" if normal in (".", "/") else normal


class FolderTools:
    def __init__(self, artifacts: Artifacts, page_characters: int = PAGE_CHARACTERS) -> None:
        self._artifacts, self._page_characters = artifacts, page_characters
        self._read: dict[str, tuple[set[int], int]] = {}  # the pages shown, and how many there are
        self.searches, self.has_shown_text = 0, False

    def pages_read(self) -> str:
        return ", ".join(
            name if len(shown) == pages else f"{name} ({len(shown)} of {pages} pages)"
            for name, (shown, pages) in self._read.items()
        )

    def text(self, path: str) -> str:
        """As the judge sees it: without secrets and home folders. Raises Unreadable."""
        return without_home(masked(self._artifacts.text(relative_path(path))))

    def _paged(self, title: str, lines: Iterable[str], page: int, is_file: bool = False) -> str:
        wanted: list[str] = []
        pages, used = 1, 0
        for line in lines:
            if used and used + len(line) > self._page_characters:
                pages, used = pages + 1, 0
            used += len(line) + 1
            if pages == page:
                wanted.append(line)
        if not 1 <= page <= pages:
            return f"{title}: there is no page {page}. Its pages are 1 to {pages}."
        if is_file:
            self._read.setdefault(title, (set(), pages))[0].add(page)
            self.has_shown_text = True
        return "\n".join([f"{title}, page {page} of {pages}:", *(wanted or ["(empty)"])])

    def _names_under(self, path: str) -> list[str]:
        top = relative_path(path)
        return sorted(name for name in self._artifacts.entries if not top or f"{name}/".startswith(f"{top}/"))

    def _incomplete_note(self) -> list[str]:
        warning = f"Some files are missing here: they cannot be listed, or lie beyond the first {MAX_ENTRIES:,}."
        return [] if self._artifacts.complete else [warning]

    def list_files(self, path: str = ".", page: int = 1) -> str:
        if not (names := self._names_under(path)):
            return _nothing_at(path)
        entries = ((name, self._artifacts.entries[name]) for name in sorted(names, key=lambda name: name.count("/")))
        lines = (f"{name} ({f'withheld: {e.withheld}' if e.withheld else f'{e.size:,} bytes'})" for name, e in entries)
        return self._paged(f"Files in {relative_path(path) or '.'}", [*self._incomplete_note(), *lines], page)

    def read(self, path: str, page: int = 1) -> str:
        if relative_path(path) not in self._artifacts.entries:
            return self.list_files(path, page)
        try:
            return self._paged(relative_path(path), _numbered(self.text(path)), page, is_file=True)
        except Unreadable as why:
            return f"{relative_path(path)} cannot be read: {why}."

    def search(self, text: str, path: str = ".", page: int = 1) -> str:
        """For plain text, in any case. A regular expression from a model could take for ever."""
        if not text.strip() or "\n" in text:
            return "Give some text to search for, on one line."
        if not (names := self._names_under(path)):
            return _nothing_at(path)
        matches: list[str] = []
        notes, searched = self._incomplete_note(), 0
        for name in names:
            if len(matches) >= _MAX_MATCHES or searched > _MAX_SEARCHED:
                notes.insert(0, f"The search stopped before {name}. Search for more exact text, or in one path.")
                break
            try:
                content = self._artifacts.text(name)
            except Unreadable as why:
                notes.append(f"Not searched: {name}: {why}.")
                continue
            searched += len(content)
            if self._artifacts.entries[name].size > MAX_BYTES:
                notes.append(f"Only the beginning and the end of {name} were searched.")
            if text.lower() in content.lower():
                found, space = _matches(name, without_home(masked(content)), text.lower()), _MAX_MATCHES - len(matches)
                matches += found[:space]
                if len(found) > space:
                    notes.insert(0, f"Not shown: {counted(len(found) - space, 'more line')} of {name}.")
        self.searches += 1
        self.has_shown_text |= bool(matches)
        return self._paged(f"{counted(len(matches), 'line')} with {text!r}", [*matches, *notes], page)


def _nothing_at(path: str) -> str:
    return f"The run's folder has no file at {path!r}. Give a path as the list shows it; nothing outside can be read."


def _numbered(text: str) -> Iterator[str]:
    for number, line in enumerate(text.removesuffix("\n").split("\n") if text else (), start=1):
        for start in range(0, len(line) or 1, _LINE_CHARACTERS):
            yield f"{number}{'+' if start else ''}| {line[start : start + _LINE_CHARACTERS]}"


def _matches(name: str, content: str, wanted: str) -> list[str]:
    found = []
    for number, line in enumerate(content.split("\n"), start=1):
        if (at := line.lower().find(wanted)) >= 0:
            start, end = max(at - _AROUND_MATCH, 0), at + len(wanted) + _AROUND_MATCH
            before, after = "…" if start else "", "…" if end < len(line) else ""
            found.append(f"{name}:{number}| {before}{line[start:end]}{after}")
    return found
