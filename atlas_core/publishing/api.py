"""`Atlas.publishing`."""

from atlas_core.workspace import Workspace


class Publishing:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
