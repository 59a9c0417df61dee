"""The derivatives of `correlate` against those of F.conv*d in float64, and its graphs."""

import io

import pytest
import torch
from support.graphs import Call
from support.reference import convolve
from support.tensors import noise
from torch.autograd import forward_ad

import tvresize_torch as tvr

PROBLEMS = [((2, 3, 41), (6,)), ((2, 11, 13), (3, 4)), ((5, 6, 7), (2, 3, 1))]
each_rank = pytest.mark.parametrize(("shape", "taps"), PROBLEMS, ids=str)


def assert_same_derivatives(derive, shape, taps, device, dtype=torch.float32):
    """`derive(function, input, kernel)` returns a sequence of tensors."""
    input, kernel = noise(shape, dtype), noise(taps, dtype, seed=1)
    ours = derive(tvr.correlate, input.to(device), kernel.to(device))
    theirs = derive(convolve, input.double(), kernel.double())
    for got, exact in zip(ours, theirs, strict=True):
        assert got.dtype == dtype
        tolerance = (torch.finfo(dtype).eps + 2e-6) * exact.abs().max().item()
        torch.testing.assert_close(got.cpu().double(), exact, rtol=0, atol=tolerance)


def like(tensor, seed):
    """Noise that every floating dtype holds exactly."""
    return (noise(tensor.shape, seed=seed) * 16).round().to(tensor) / 16


def gradients(function, input, kernel):
    result = function(input.requires_grad_(), kernel.requires_grad_())
    return torch.autograd.grad(result, (input, kernel), like(result, 2))


@each_rank
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_gradients(shape, taps, dtype, device):
    assert_same_derivatives(gradients, shape, taps, device, dtype)


def test_gradients_of_a_batch_too_large_for_one_transform(device, monkeypatch):
    monkeypatch.setattr("tvresize_torch._ops.correlate._VALUES_PER_TRANSFORM", 200_000)
    assert_same_derivatives(gradients, (5, 300, 301), (3, 3), device)


@pytest.mark.parametrize("which", [0, 1])
def test_one_gradient_through_the_op_itself(which, device):
    def derive(function, *arguments):
        function = torch.ops.tvresize.correlate if function is tvr.correlate else function
        arguments[which].requires_grad_()
        return torch.autograd.grad(function(*arguments).sum(), arguments[which])

    assert_same_derivatives(derive, *PROBLEMS[1], device)


def test_an_empty_batch_gives_the_kernel_a_zero_gradient(device):
    input, kernel = torch.ones(0, 9, device=device), torch.ones(3, device=device)
    to_input, to_kernel = gradients(tvr.correlate, input, kernel)
    assert to_input.shape == (0, 9)
    assert to_kernel.tolist() == [0, 0, 0]


@each_rank
def test_second_derivatives(shape, taps, device):
    def derive(function, *arguments):
        loss = function(*[a.requires_grad_() for a in arguments]).square().sum()
        first = torch.autograd.grad(loss, arguments, create_graph=True)
        return torch.autograd.grad(first, arguments, [like(a, 3) for a in arguments])

    assert_same_derivatives(derive, shape, taps, device)


@pytest.mark.parametrize("moving", [[0], [1], [0, 1]], ids=str)
def test_forward_mode(moving, device):
    def derive(function, *arguments):
        with forward_ad.dual_level():
            duals = [
                forward_ad.make_dual(a, like(a, 3)) if i in moving else a
                for i, a in enumerate(arguments)
            ]
            return [forward_ad.unpack_dual(function(*duals)).tangent]

    assert_same_derivatives(derive, *PROBLEMS[1], device)


def test_torch_func(device):
    def derive(function, input, kernel):
        def loss(input, kernel):
            return function(input, kernel).square().sum()

        both = (0, 1)
        kernels = torch.stack([kernel, 2 * kernel], 1)
        return [
            torch.vmap(function, (1, None))(input, kernel),
            torch.vmap(function, (0, 1))(input, kernels),
            *torch.func.grad(loss, both)(input, kernel),
            *torch.vmap(torch.func.grad(loss, both), (0, None))(input, kernel),
            *torch.func.grad(lambda *a: torch.vmap(loss, (0, None))(*a).sum(), both)(input, kernel),
            *[block for row in torch.func.hessian(loss, both)(input, kernel) for block in row],
        ]

    assert_same_derivatives(derive, (2, 3, 6), (2, 3), device)


def test_vmap_does_not_filter_its_own_dimension():
    with pytest.raises(ValueError, match="at least the kernel's 2 dimensions"):
        torch.vmap(tvr.correlate, (0, None))(torch.ones(5, 5), torch.ones(2, 2))


@each_rank
def test_opcheck(shape, taps, device):
    input, kernel = (noise(s, device=device).requires_grad_() for s in (shape, taps))
    torch.library.opcheck(torch.ops.tvresize.correlate.default, (input, kernel))


@pytest.mark.slow
def test_compiled_equals_eager_at_any_size(device, fresh_compiler):
    compiled = torch.compile(tvr.correlate, fullgraph=True, dynamic=True)
    for stance, shape, taps in [
        ("default", (2, 11, 13), (3, 4)),
        ("fail_on_recompile", (3, 20, 9), (5, 2)),
    ]:
        input, kernel = (noise(s, device=device).requires_grad_() for s in (shape, taps))
        with torch.compiler.set_stance(stance):
            got = [compiled(input, kernel), *gradients(compiled, input, kernel)]
        expected = [tvr.correlate(input, kernel), *gradients(tvr.correlate, input, kernel)]
        assert all(map(torch.equal, got, expected))


@pytest.mark.slow
def test_an_exported_program_saves_and_loads():
    kernel, image = noise((3, 2)), noise((2, 9, 30))
    module = Call(lambda input: tvr.correlate(input, kernel))
    sides = ({1: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC},)
    file = io.BytesIO()
    torch.export.save(torch.export.export(module, (noise((2, 8, 7)),), dynamic_shapes=sides), file)
    file.seek(0)
    assert torch.equal(torch.export.load(file).module()(image), module(image))
