"""What the judge can do with a run's folder: list, read, search and view. Every answer comes in numbered pages."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from atlas_core.annotation.judges.research.images import image_url, is_image
from atlas_core.importers.masking import masked
from atlas_core.importers.research.artifacts import MAX_BYTES, MAX_ENTRIES, Artifacts, Unreadable
from atlas_core.paths import without_home
from atlas_core.text import counted

PAGE_CHARACTERS = 8000
_LINE_CHARACTERS = 1000
_MAX_MATCHES = 500
_MAX_SEARCHED = 256 * 2**20
_AROUND_MATCH = 150
_MAX_LISTED_IMAGES = 8  # of one subfolder; more would crowd the code out of the list


def relative_path(path: str) -> str:
    """The path as the folder's index spells it, or "" for the folder itself. A path outside it matches no entry."""
    normal = posixpath.normpath(path.strip().replace("\\", "/"))
    return "" if normal in (".", "/") else normal


class FolderTools:
    def __init__(self, artifacts: Artifacts, page_characters: int = PAGE_CHARACTERS) -> None:
        self._artifacts, self._page_characters = artifacts, page_characters
        self._read: dict[str, tuple[set[tuple[int, int]], int]] = {}  # the rows shown, and how many there are
        self.searches, self.has_shown_text = 0, False

    def files_read(self) -> str:
        return ", ".join(
            name if len(shown) >= rows else f"{name} ({max(100 * len(shown) // rows, 1)}%)"
            for name, (shown, rows) in self._read.items()
        )

    def text(self, path: str) -> str:
        """As the judge sees it: without secrets and home folders. Raises Unreadable."""
        return without_home(masked(self._artifacts.text(relative_path(path))))

    def image(self, path: str) -> str:
        """As a data URL. Raises Unreadable."""
        return image_url(self._artifacts.raw(relative_path(path)))

    def _pages(self, lines: Sequence[str]) -> list[slice]:
        starts, used = [0], 0
        for n, line in enumerate(lines):
            if used and used + len(line) > self._page_characters:
                starts.append(n)
                used = 0
            used += len(line) + 1
        return [slice(*bounds) for bounds in pairwise([*starts, len(lines)])]

    def _paged(self, title: str, lines: Sequence[str], page: int) -> str:
        pages = self._pages(lines)
        if not 1 <= page <= len(pages):
            return f"{title}: there is no page {page}. Its pages are 1 to {len(pages)}."
        return "\n".join([f"{title}, page {page} of {len(pages)}:", *(lines[pages[page - 1]] or ["(empty)"])])

    def _names_under(self, path: str) -> list[str]:
        top = relative_path(path)
        return sorted(name for name in self._artifacts.entries if not top or f"{name}/".startswith(f"{top}/"))

    def _incomplete_note(self) -> list[str]:
        warning = f"Some files are missing here: they cannot be listed, or lie beyond the first {MAX_ENTRIES:,}."
        return [] if self._artifacts.complete else [warning]

    def list_files(self, path: str = ".", page: int = 1) -> str:
        if not (names := self._names_under(path)):
            return _nothing_at(path)
        top = relative_path(path)
        images = Counter(posixpath.dirname(name) for name in names if is_image(name))
        crowded = {folder for folder, count in images.items() if count > _MAX_LISTED_IMAGES and folder != top}
        lines = self._incomplete_note()
        for name in sorted(names, key=lambda name: name.count("/")):
            entry, folder = self._artifacts.entries[name], posixpath.dirname(name)
            if not (is_image(name) and folder in crowded):
                lines.append(f"{name} ({f'withheld: {entry.withheld}' if entry.withheld else f'{entry.size:,} bytes'})")
        lines += [f"{folder}/ ({images[folder]:,} images; list it for their names)" for folder in sorted(crowded)]
        return self._paged(f"Files in {top or '.'}", lines, page)

    def read(self, path: str, page: int = 1, first_line: int = 1, last_line: int | None = None, column: int = 1) -> str:
        """A page of the lines from `first_line` to `last_line`. Of a long first line, those from about `column` on."""
        name = relative_path(path)
        if name not in self._artifacts.entries:
            return self.list_files(path, page)
        if is_image(name):
            return f"{name} is an image: use view_image."
        try:
            rows = _numbered(self.text(name))
        except Unreadable as why:
            return f"{name} cannot be read: {why}."
        total = max(rows, default=(0, 0))[0]
        start, last = (first_line, (column - 1) // _LINE_CHARACTERS), total if last_line is None else last_line
        wanted = [place for place in rows if place >= start and place[0] <= last]
        if rows and not wanted:
            return f"{name} has nothing there. Its lines are 1 to {total}."
        lines = [rows[place] for place in wanted]
        if 1 <= page <= len(pages := self._pages(lines)):
            self._read.setdefault(name, (set(), len(rows)))[0].update(wanted[pages[page - 1]])
            self.has_shown_text = True
        whole = len(wanted) == len(rows)
        extent = counted(total, "line") if whole else f"lines {wanted[0][0]} to {wanted[-1][0]} of {total}"
        return self._paged(f"{name}, {extent}", lines, page)

    def search(self, text: str, path: str = ".", page: int = 1) -> str:
        """For plain text, in any case. A regular expression from a model could take for ever."""
        if not text.strip() or "\n" in text:
            return "Give some text to search for, on one line."
        if not (names := self._names_under(path)):
            return _nothing_at(path)
        matches: list[str] = []
        notes, searched = self._incomplete_note(), 0
        wanted = re.compile(re.escape(text), re.IGNORECASE)
        for name in (name for name in names if not is_image(name)):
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
            if wanted.search(content):
                found, space = _matches(name, without_home(masked(content)), wanted), _MAX_MATCHES - len(matches)
                matches += found[:space]
                if len(found) > space:
                    notes.insert(0, f"Not shown: {counted(len(found) - space, 'more passage')} of {name}.")
        self.searches += 1
        self.has_shown_text |= bool(matches)
        return self._paged(f"{counted(len(matches), 'passage')} with {text!r}", [*matches, *notes], page)


def _nothing_at(path: str) -> str:
    return f"The run's folder has no file at {path!r}. Give a path as the list shows it; nothing outside can be read."


def _numbered(text: str) -> dict[tuple[int, int], str]:
    """By line number and piece: a long line takes several rows."""
    return {
        (number, piece): f"{number}{'+' if piece else ''}| {line[start : start + _LINE_CHARACTERS]}"
        for number, line in enumerate(text.removesuffix("\n").split("\n") if text else (), start=1)
        for piece, start in enumerate(range(0, len(line) or 1, _LINE_CHARACTERS))
    }


def _matches(name: str, content: str, wanted: re.Pattern[str]) -> list[str]:
    """Each match with what surrounds it. One line may be a whole JSON file, so it may give many, with their columns."""
    found = []
    for number, line in enumerate(content.split("\n"), start=1):
        end = 0
        for match in wanted.finditer(line):
            if match.end() > end:
                start, end = max(match.start() - _AROUND_MATCH, 0), match.end() + _AROUND_MATCH
                before, after = "…" if start else "", "…" if end < len(line) else ""
                column = f":{match.start() + 1}" if len(line) > _LINE_CHARACTERS else ""
                found.append(f"{name}:{number}{column}| {before}{line[start:end]}{after}")
    return found
