"""`Atlas.search`."""

from atlas_core.workspace import Workspace


class Search:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
