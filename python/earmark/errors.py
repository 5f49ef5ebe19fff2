"""The exceptions and warnings that earmark raises on purpose."""


class EarmarkError(Exception):
    """Something that the user can mend. The command line prints it as one line."""


class InputError(EarmarkError, ValueError):
    """An argument, array or file is not what was expected."""


class ImpossibleError(InputError):
    """No path through the model can emit the frames."""


class MissingExtraError(EarmarkError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class EarmarkWarning(UserWarning):
    """The work went on, but its result may not be what the user meant."""
