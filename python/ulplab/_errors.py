"""The two ways in which a call can fail to give a Report."""


class InputError(ValueError):
    """Bad usage or bad input: the command line's exit status 2."""

    __module__ = "ulplab"


class MachineError(RuntimeError):
    """The machine could not do it: the command line's exit status 3."""

    __module__ = "ulplab"
