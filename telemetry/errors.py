"""Errors that a user can fix. Each message is one line with the cause and the remedy."""


class GputapError(Exception):
    """The command line prints these without a traceback, and exits with `exit_status`."""

    exit_status = 2


class SettingsError(GputapError):
    """A flag, variable or configuration file is wrong."""


class DirectoryError(GputapError):
    """The segment directory cannot be used."""


class SegmentError(GputapError):
    """A file is not a segment that this release can read."""


class ChoiceError(GputapError):
    """No traced process fits what the user named, or more than one does."""


class LevelError(GputapError):
    """A change of level was refused, or could not be asked for."""


class RecordingError(GputapError):
    """A file is not a recording that this release can read."""


class CommandError(GputapError):
    """The command to trace could not be started."""

    def __init__(self, message: str, exit_status: int) -> None:
        super().__init__(message)
        self.exit_status = exit_status
