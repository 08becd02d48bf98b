"""Failures whose message is written for the operator."""


class WaypostError(Exception):
    """A known failure: the message names the cause, and a traceback adds nothing."""


class UnreachableError(WaypostError):
    """A source did not answer. Trying later may work."""


class RefusedError(WaypostError):
    """Trying again gives the same result until someone acts."""


class BadInputError(RefusedError):
    """A source answered with something that must not be published."""


class MissingError(BadInputError):
    """A location does not exist, or no longer does."""
