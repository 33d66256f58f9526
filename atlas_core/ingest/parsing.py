"""Step 2 of an import: decodes a file, finds its format, and lets that format's importer read it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from atlas_core.errors import InputError
from atlas_core.files.encoding import UTF_8, encoding_note
from atlas_core.files.json_text import decode_document, decode_mixed_output
from atlas_core.files.parquet import is_parquet, parquet_records
from atlas_core.importers import IMPORTERS, general
from atlas_core.importers.base import Document, Importer, Note, Reading
from atlas_core.importers.research import folder as research_folder
from atlas_core.importers.table_file import TableFile, is_table
from atlas_core.importers.trial_files import format_of_trial_around
from atlas_core.importers.unread import unread_notes
from atlas_core.ingest.finding import File, is_log_name
from atlas_core.ingest.options import TABLE_FORMAT, ImportOptions
from atlas_core.text import counted

_PLAIN_TEXT = re.compile(rb"\s*\[?[\w#=*<-]")


def parse_file(file: File, options: ImportOptions) -> Reading | TableFile | None:
    """The file's runs, or a table to be read later, or None for an unrelated file in a folder or archive."""
    if file.problem:
        raise InputError(file.problem)
    if file.content is None:
        return None
    if file.is_run_folder:
        document = Document(file.path.parent, research_folder.RunFolder(file.location.parent), folder=file.folder)
        return replace(research_folder.IMPORTER.read(document), format=research_folder.IMPORTER.name)
    around = None if file.named else format_of_trial_around(file.path, file.folder, file.content)
    if around and options.format in (None, around):
        return Reading([], format=around)
    if options.format == TABLE_FORMAT or (options.format is None and not file.part and is_table_file(file, options)):
        return TableFile(file.name, file.content, file.named)
    must_be_a_log = file.named or file.part is not None
    notes: list[Note] = []
    try:
        document = _decode(file, options)
    except InputError:
        if found := _decode_mixed_output(file, options):
            document, *notes = found
        elif file.job and not must_be_a_log and _PLAIN_TEXT.match(file.content):
            return None  # a leaderboard takes any text as a task's log, and the run is made from its result
        elif is_log_name(file.name) or (must_be_a_log and file.content.lstrip()[:1] in b"[{"):
            raise
        elif must_be_a_log:
            raise _unknown_format(options) from None
        else:
            return None
    importer = _find_importer(document, options.importers)
    if importer is None:
        if document.cut and (must_be_a_log or is_log_name(file.name)):
            raise document.cut
        if must_be_a_log:
            raise _unknown_format(options)
        return None
    with unread_notes() as not_understood:
        reading = importer.read(replace(document, score=options.score))
    notes += not_understood
    return replace(reading, format=importer.name, notes=[*reading.notes, *_decoding_notes(document), *notes])


def is_separable(first_part: File, options: ImportOptions) -> bool:
    """Whether a large file that begins with this part can be read in parts."""
    # Parts are cut at bytes, and in an encoding such as Shift JIS a byte of a character can look like a bracket.
    if options.encoding not in (None, UTF_8) or is_table_file(first_part, options):
        return False
    try:
        document = _decode(first_part, options)
        importer = _find_importer(document, options.importers)
        return importer is not None and importer.separable(document)
    except InputError:
        return False


def is_table_file(file: File, options: ImportOptions) -> bool:
    """JSON with flat rows looks like a table, so the plugins' formats are asked first."""
    if not is_table(file.name, file.content or b"", options.encoding):
        return False
    if is_parquet(file.content or b""):
        return not _holds_transcripts(file)
    return not is_of_plugin(file, options)


def is_of_plugin(file: File, options: ImportOptions) -> bool:
    added = [importer for importer in options.importers if importer not in IMPORTERS]
    try:
        return bool(added and _find_importer(_decode(file, options), added))
    except InputError:
        return False


def _holds_transcripts(parquet: File) -> bool:
    try:
        first = Document(parquet.path, parquet_records(parquet.content or b"", only_first=True))
    except InputError:
        return False
    return _find_importer(first, general.IMPORTERS) is not None


def _decode(file: File, options: ImportOptions) -> Document:
    if is_parquet(file.content or b""):
        return Document(file.path, parquet_records(file.content or b""), folder=file.folder, named=file.named)
    lines, records = (file.part.lines_before, file.part.records_before) if file.part else (0, None)
    document = decode_document(file.path, file.content or b"", lines, options.encoding)
    return replace(
        document, folder=file.folder, named=file.named, records_before=records, earlier_records=file.earlier_records
    )


def _decode_mixed_output(file: File, options: ImportOptions) -> tuple[Document, Note] | None:
    """A coding agent's events, where `2>&1` or a restart left other lines among them."""
    try:
        document, others = decode_mixed_output(file.path, file.content or b"", options.encoding)
    except InputError:
        return None
    document = replace(document, folder=file.folder, named=file.named)
    if file.part or not others or not ((importer := _find_importer(document, options.importers)) and importer.printed):
        return None
    return document, Note(f"lines that are not JSON were left out: {len(others):,}, from line {others[0]}")


def _find_importer(document: Document, importers: Sequence[Importer]) -> Importer | None:
    return next((importer for importer in importers if importer.recognises(document)), None)


def _decoding_notes(document: Document) -> list[Note]:
    notes = []
    if document.cut:
        place = str(document.cut).partition(":")[0]
        notes.append(Note(f"it is cut short at {place}, so only what comes before was read"))
    if document.repaired:
        notes.append(Note(f"text was repaired: {counted(document.repaired, 'half character')} became �"))
    if text := encoding_note(document.encoding):
        notes.append(Note(text))
    return notes


def _unknown_format(options: ImportOptions) -> InputError:
    names = ", ".join(importer.name for importer in options.importers)
    return InputError(f"it holds no runs in a known format ({names}). docs/formats.md describes each")
