"""The folder layout: `<model>__<suite>/traj/<task>.json`, and `<model>__<suite>/artifacts/<task>/`."""

from collections.abc import Collection, Iterable
from pathlib import Path

TRAJECTORIES, ARTIFACTS = "traj", "artifacts"


def holds_artifacts(name: str, siblings: Collection[str]) -> bool:
    """Whether a folder holds the files that runs made, which an import must not take for logs or tables."""
    return name == ARTIFACTS and TRAJECTORIES in siblings


def artifact_prefixes(members: Iterable[str]) -> tuple[str, ...]:
    """The prefixes of the members of an archive that are in such folders."""
    parts = (f"/{name}".rpartition(f"/{TRAJECTORIES}/") for name in members)
    return tuple({f"{sweep}/{ARTIFACTS}/"[1:] for sweep, found, _ in parts if found})


def model_and_suite(sweep: str) -> tuple[str, str]:
    model, _, suite = sweep.partition("__")
    return model, suite or "default"


def is_plain_name(name: str) -> bool:
    return bool(name) and not name.startswith(".") and not set(name) & set("/\\\0")


def artifact_folder(sweep: Path, stem: str) -> Path | None:
    """Only a real folder counts: a link in someone else's sweep could lead anywhere on this machine."""
    if not is_plain_name(stem):
        return None
    try:
        folder = sweep.resolve() / ARTIFACTS / stem
        return folder if folder.is_dir() and folder.resolve() == folder else None
    except (OSError, RuntimeError):
        return None
