"""The exceptions that uhdseg raises on purpose."""


class UhdsegError(Exception):
    """A failure that the user can mend. The message names the cause and the remedy."""


class InputError(UhdsegError, ValueError):
    """A file, array or option that cannot be used."""
