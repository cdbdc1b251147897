"""The errors that karush raises on purpose."""


class KarushError(Exception):
    """Base class. The message names the cause and says what to do about it."""


class InputError(KarushError, ValueError):
    """The data, a parameter or a file cannot be used as given."""


class NoAnswerError(KarushError):
    """A solution was asked for something that it does not have, such as predictions with no optimum."""
