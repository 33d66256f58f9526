"""A Parquet file's rows, as the JSON Lines file with the same records would give them."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import islice
from typing import Any

from atlas_core.errors import InputError
from atlas_core.files.limits import check_cells, check_unpacked, check_whole

_BATCH = 64  # rows
_FIX = "Save it as JSON Lines, or without its longest columns"


def is_parquet(raw: bytes) -> bool:
    return raw.startswith(b"PAR1")


@contextmanager
def parquet_file(raw: bytes) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        yield pq.ParquetFile(io.BytesIO(raw))
    except MemoryError:  # Arrow's own is also an ArrowException, but the file is sound
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"it cannot be read as Parquet ({str(error).strip()}). Download or save it again") from None


def _as_json(value: Any) -> Any:
    """Parquet gives each object the fields of all the others in its column, as nulls. They are dropped."""
    if isinstance(value, dict):
        return {str(name): _as_json(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        is_map = value and isinstance(value[0], tuple)
        return _as_json(dict(value)) if is_map else [_as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return f"[bytes {sha256(value).hexdigest()[:16]}]"
    return value if value is None or isinstance(value, str | int) else str(value)


def parquet_rows(raw: bytes, prepare: Callable[[Any], Any] = lambda batch: batch) -> Iterator[dict[str, Any]]:
    """`prepare` may change each Arrow batch. A repeated value is stored once, so the stated size is a lower bound."""
    with parquet_file(raw) as file:
        size, groups = 0, map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked(sum(group.total_byte_size for group in groups), len(raw), _FIX)
        for batch in file.iter_batches(_BATCH):
            size += batch.nbytes
            check_unpacked(size, len(raw), _FIX)
            check_whole(size)
            yield from prepare(batch).to_pylist()


def check_parquet_size(raw: bytes) -> None:
    """For a reader of all its rows."""
    with parquet_file(raw) as file:
        rows, groups = file.metadata.num_rows, map(file.metadata.row_group, range(file.num_row_groups))
        check_cells(rows * len(file.schema_arrow), f"row {rows:,}")
        check_whole(sum(group.total_byte_size for group in groups))


def parquet_records(raw: bytes, only_first: bool = False) -> list[Any]:
    """Every row, or with `only_first` enough of them to tell what the file holds."""
    if not only_first:
        check_parquet_size(raw)
    return list(map(_as_json, islice(parquet_rows(raw), _BATCH if only_first else None)))
