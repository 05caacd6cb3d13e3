"""What gramless raises and warns with."""


class InputError(ValueError):
    """The data or an argument can't be used. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """An iterative solver stopped short of its tolerance."""


class NotCharacteristicWarning(UserWarning):
    """A test was given a kernel under which some different distributions look the same."""


class GpuMemoryError(InputError):
    """The job doesn't fit in what is free of the GPU's memory."""
