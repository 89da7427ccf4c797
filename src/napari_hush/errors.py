"""The error that Hush raises on purpose. Any other, but for an OSError, is a bug."""


class HushError(ValueError):
    """Input that cannot be used. The message names the cause, and what to do about it."""
