"""`Atlas.review`."""

from atlas_core.workspace import Workspace


class Review:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
