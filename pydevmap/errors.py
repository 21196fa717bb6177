"""The errors that users can cause and mend."""


class PydevmapError(Exception):
    """Bad input or a missing tool. The message names the file and the cause."""


class UsageError(PydevmapError):
    """Options that are wrong whatever the files hold."""
