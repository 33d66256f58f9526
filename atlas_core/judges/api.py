"""`Atlas.judges`."""

from atlas_core.workspace import Workspace


class Judges:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
