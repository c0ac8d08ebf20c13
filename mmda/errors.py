"""Errors that the commands print as one message, without a traceback."""


class MmdaError(Exception):
    """A failure that the message explains in full."""

    exit_status = 1


class InputError(MmdaError, ValueError):
    """A file, folder or setting that the user has to correct."""


class TrainingError(MmdaError, RuntimeError):
    """A run that cannot go on."""


class Stopped(MmdaError):
    """A run that saved a checkpoint and stopped, as a signal asked."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.exit_status = 128 + signal
