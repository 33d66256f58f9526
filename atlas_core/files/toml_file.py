"""Reads a user's TOML file into a checked record."""

from pathlib import Path
from typing import TypeVar

import msgspec

from atlas_core.errors import InputError
from atlas_core.files.encoding import decode_text

T = TypeVar("T")


def load_toml(path: Path, shape: type[T], layout: str) -> T:
    """`layout` tells the user what the file should hold."""
    try:
        return msgspec.toml.decode(decode_text(path.read_bytes()).text, type=shape)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except InputError:
        raise InputError(f"{path}: it is not text. Save it as UTF-8.") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not a {shape.__name__.lower()}: {error}. It is a TOML file with {layout}.") from None
