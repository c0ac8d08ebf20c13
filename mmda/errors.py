"""Errors that the commands print as one message, without a traceback."""


class MmdaError(Exception):
    """A failure that the message explains in full."""


class InputError(MmdaError, ValueError):
    """A file, folder or setting that the user has to correct."""


class TrainingError(MmdaError, RuntimeError):
    """A run that cannot go on."""
