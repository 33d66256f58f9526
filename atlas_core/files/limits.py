"""The limits on users' files. Each stops a file before it has used the memory or time that it asks for."""

from atlas_core.errors import InputError

MB, GB = 2**20, 2**30

MAX_WHOLE_BYTES = 4 * GB  # a file that cannot be read in parts
MAX_RECORD_BYTES = 256 * MB  # one line or record of a file that is read in parts
MAX_NEIGHBOUR_BYTES = GB  # a further file of the same run
MAX_JSON_DEPTH = 100

MAX_RATIO = 500  # of unpacked to packed size, past the first FREE_BYTES; real logs reach about 30
FREE_BYTES = 256 * MB
MAX_UNPACKED_BYTES = 256 * GB  # all that one archive holds
MAX_NESTING = 4  # layers of archive and compression
MAX_MEMBER_NAME = 4096  # characters of a path in an archive

MAX_CELLS = 30_000_000  # a table's rows times its columns
MAX_WORKBOOK_BYTES = 512 * MB  # unpacked; a million rows of ten columns take about 400 MB
MAX_STEPS = 100_000  # the highest step or message that a label table may name

MAX_PDF_CONTENT_BYTES = 32 * MB  # the unpacked text and drawings of all pages, without images
MAX_PIXELS = 64_000_000

# For a file within the limits, on a machine or in a job with less memory than it needs.
OUT_OF_MEMORY = "it does not fit in the memory that this process may use. Split it, or allow more memory"


def size_text(size: int) -> str:
    return f"{size / GB:.3g} GB" if size >= GB else f"{size / MB:.0f} MB"


def allowed_unpacked(packed: int) -> int:
    return min(FREE_BYTES + MAX_RATIO * packed, MAX_UNPACKED_BYTES)


def check_unpacked(unpacked: int, packed: int, fix: str = "Unpack it first") -> None:
    if unpacked > (allowed := allowed_unpacked(packed)):
        raise InputError(f"it unpacks to over {size_text(allowed)}, the limit for {packed:,} packed bytes. {fix}")


def check_whole(size: int, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_WHOLE_BYTES):
        raise InputError(f"it holds over {size_text(limit)} that cannot be read in parts. Split it")


def check_cells(cells: int, place: str, fix: str = "Split it, or remove the columns that are not needed") -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{place} takes it over {MAX_CELLS:,} cells, counting the empty ones. {fix}")
