"""Agent Atlas: how LLM agents fail, behind the accuracy number."""

from typing import TYPE_CHECKING

from atlas_core.errors import AtlasError

if TYPE_CHECKING:
    from atlas_core.api.atlas import Atlas

__all__ = ["Atlas", "AtlasError"]


def __getattr__(name: str) -> object:
    # Atlas brings in pandas and Altair, which `atlas --help` should not wait for.
    if name == "Atlas":
        from atlas_core.api.atlas import Atlas

        return Atlas
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
