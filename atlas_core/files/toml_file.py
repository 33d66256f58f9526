"""Reads a user's TOML file into a checked record."""

import re
from pathlib import Path
from typing import TypeVar

import msgspec

from atlas_core.errors import InputError
from atlas_core.files.encoding import decode_text

T = TypeVar("T")


def _with_table_name(error: str, text: str, shape: type) -> str:
    """msgspec writes `$.clauses[...]` for any of a section's tables. This finds the one that gives the same error."""
    if hidden := re.search(r"`\$\.(\w+)\[\.\.\.\]", error):
        data, section = msgspec.toml.decode(text), hidden[1]
        for name, table in data[section].items():
            try:
                msgspec.convert(data | {section: {name: table}}, shape)
            except msgspec.ValidationError as again:
                if str(again) == error:
                    return error.replace(hidden[0], f"`$.{section}.{name}")
    return error


def load_toml(path: Path, shape: type[T], layout: str) -> T:
    """`layout` tells the user what the file should hold."""
    try:
        text = decode_text(path.read_bytes()).text
        return msgspec.toml.decode(text, type=shape)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except RecursionError:
        raise InputError(f"{path}: its values are nested too deeply. It should be a TOML file with {layout}.") from None
    except InputError:
        raise InputError(f"{path}: it is not text. Save it as UTF-8.") from None
    except msgspec.DecodeError as error:
        cause = _with_table_name(str(error), text, shape)
        raise InputError(f"{path}: not a {shape.__name__.lower()}: {cause}. It is a TOML file with {layout}.") from None
