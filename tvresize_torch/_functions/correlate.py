"""Single-channel filtering in one, two and three dimensions."""

from torch import Tensor

from .._ops import run


def correlate(input: Tensor, kernel: Tensor) -> Tensor:
    """Slides `kernel` over `input` with no flip and no padding, as `F.conv*d` does for one channel.

    Args:
        input: A float32, float16 or bfloat16 tensor. Its last `kernel.ndim` dimensions are
            filtered; any before them are a batch.
        kernel: The weights, in 1 to 3 dimensions, with the dtype and device of `input`.

    Returns:
        A contiguous tensor in which each filtered dimension has shrunk to `size - k + 1`.

    Example:
        >>> signal = torch.tensor([1.0, 4.0, 9.0, 16.0])
        >>> tvr.correlate(signal, torch.tensor([-1.0, 1.0]))
        tensor([3., 5., 7.])
    """
    for name, tensor in (("input", input), ("kernel", kernel)):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} must be a tensor, got {type(tensor).__name__}")
    return run.correlate(input, kernel)
