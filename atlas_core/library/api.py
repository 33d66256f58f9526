"""`Atlas.library`."""

from atlas_core.workspace import Workspace


class Library:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
