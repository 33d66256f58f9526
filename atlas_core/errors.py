"""Errors meant for users: each message names the cause and the fix."""


class AtlasError(Exception):
    """Something the user can put right. Shown without a traceback."""


class InputError(AtlasError):
    """A file was refused."""


class UsageError(AtlasError, ValueError):
    """A call named something that does not exist, or options that do not fit together."""


class StoreError(AtlasError):
    """The database cannot be used."""


class ConfirmationNeeded(UsageError):
    """The call would replace or merge something that is stored. It changed nothing, and acts with `yes=True`."""

    def __init__(self, consequence: str) -> None:
        super().__init__(consequence)
        self.consequence = consequence

    def __str__(self) -> str:
        return f"{self.consequence} Nothing was changed. To go ahead, pass yes=True."
