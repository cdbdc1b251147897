"""The errors that karush raises on purpose."""


class KarushError(Exception):
    """Base class. The message names the cause and says what to do about it."""


class InputError(KarushError, ValueError):
    """The data, a parameter or a file cannot be used as given."""


class MissingValueError(InputError):
    """A table has a gap. The `cause` stands apart, for callers whom the usual remedy does not suit."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class NoAnswerError(KarushError):
    """A solution was asked for something that it does not have, such as predictions with no optimum."""
