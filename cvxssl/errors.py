"""The errors and the warning that cvxssl raises."""


class CvxsslError(Exception):
    """Base of every error of ours."""


class InputError(CvxsslError, ValueError):
    """The data, an argument or a file is wrong, or lies past a stated limit."""


class SolverError(CvxsslError):
    """A computation on valid input did not reach an answer."""


class CvxsslWarning(UserWarning):
    """The answer is true, but may not be the one that was expected."""
