"""Failures whose message is written for the operator."""


class WaypostError(Exception):
    """A known failure: the message names the cause, and a traceback adds nothing."""


class UnreachableError(WaypostError):
    """A source did not answer. Trying later may work."""


class BusyError(UnreachableError):
    """A server answered that it cannot now, perhaps saying for how many seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RefusedError(WaypostError):
    """Trying again gives the same result until someone acts."""


class BadInputError(RefusedError):
    """A source answered with something that must not be published."""


class TooLargeError(BadInputError):
    """Input is past a stated limit of size."""


class MissingError(BadInputError):
    """A location does not exist, or no longer does."""


class HeldError(RefusedError):
    """A result is built, but waits for someone's approval."""


class NoVersionError(RefusedError):
    """An asset never had the version that is asked for, or no longer keeps it."""
