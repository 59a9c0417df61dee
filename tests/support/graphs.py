"""Help with gradients, compilers and exporters."""

import pytest
import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

needs_torchscript = pytest.mark.skipif(
    not hasattr(torch.jit, "trace"), reason="this torch has no torch.jit.trace or script"
)


def check_gradients(function, image):
    """First and second derivatives, reverse and forward, against finite differences."""
    batched = {"check_batched_grad": True, "check_batched_forward_grad": True}
    assert torch.autograd.gradcheck(function, image, check_forward_ad=True, **batched)
    assert torch.autograd.gradgradcheck(function, image, check_fwd_over_rev=True, fast_mode=True)


class Call(torch.nn.Module):
    """A function as a module, for the exporters."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, image):
        return self.function(image)


def recording(graphs):
    """A back end for `torch.compile` that lists the graphs of operators, and runs them."""

    def keep(graph, _):
        graph.graph.eliminate_dead_code()
        graph.recompile()
        graphs.append(graph)
        return make_boxed_func(graph.forward)

    return aot_autograd(fw_compiler=keep)


def ours_in(graphs):
    """How often they call our ops."""
    return sum("tvresize" in str(node.target) for graph in graphs for node in graph.graph.nodes)
