"""The errors that users can cause and mend."""


class PydevmapError(Exception):
    """Bad input or a missing tool. The message names the file and the cause."""


class UsageError(PydevmapError):
    """Options that are wrong whatever the files hold."""


class PydevmapWarning(UserWarning):
    """Input that was read, but perhaps not as it was meant."""
