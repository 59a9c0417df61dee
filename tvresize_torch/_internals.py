"""Every name that we use of torch, torchvision or Pillow and that they do not promise to keep.

Each is looked up once, and has a stand-in for a release that lacks it. A stand-in is cautious: it
costs time or one feature, and never a right answer or the import.
"""

import contextlib
import functools
import importlib
import io
import multiprocessing
import operator
import runpy
import sys
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import torch
from PIL.Image import Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.MpoImagePlugin import MpoImageFile
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.utils.data import DataLoader

if TYPE_CHECKING:
    from torch._C import DispatchKeySet as Keys
    from torch._ops import OpOverload as Op
else:
    Keys = Op = Any

__all__ = ["Keys", "Op"]

# Whether each "module:name" that was looked up exists.
FOUND: dict[str, bool] = {}


def _find(path: str, otherwise: Any = None) -> Any:
    module, _, name = path.partition(":")
    try:
        value = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except (ImportError, AttributeError):
        FOUND[path] = False
        return otherwise
    FOUND[path] = True
    return value


def _maybe(*_: Any) -> bool:
    return True


# ---- Who is watching a call. Without these, all calls go through torch's dispatcher. ----

in_func_transform = _find("torch._C:_are_functorch_transforms_active", _maybe)
in_dispatch_mode = _find("torch._C:_len_torch_dispatch_stack", _maybe)
any_requires_grad = _find("torch._C:_any_requires_grad", _maybe)
in_jit_trace = _find("torch._C:_is_tracing", lambda: False)  # it goes when the tracer does
_in_function_mode = _find("torch._C:_is_torch_function_mode_enabled", _maybe)
_unpack_dual = _find("torch:_unpack_dual")
_LEVEL_IS_HIDDEN = _find("torch.autograd.forward_ad:_current_level") is None


def in_dual_level() -> bool:
    return _LEVEL_IS_HIDDEN or forward_ad._current_level >= 0


def is_differentiated(tensors: Sequence[Tensor]) -> bool:
    """Whether any has a reverse or a forward gradient at the innermost level."""
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return True
    return in_dual_level() and any(
        forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors
    )


def may_have_tangent(tensor: Tensor) -> bool:
    """Also in a graph from torch.compile, which enters a level without telling `forward_ad`."""
    return _unpack_dual is None or _unpack_dual(tensor, 0)[1] is not None


def is_transformed() -> bool:
    """Whether forward mode or `torch.func` is on."""
    return _LEVEL_IS_HIDDEN or forward_ad._current_level >= 0 or in_func_transform()


def is_watched() -> bool:
    """Whether one of those, a mode or the tracer may see a call."""
    return is_transformed() or in_dispatch_mode() or _in_function_mode() or in_jit_trace()


# ---- Dispatch. Without these, calls take longer. ----

below_autograd = _find("torch._C:_AutoDispatchBelowAutograd", contextlib.nullcontext)
_AFTER_AUTOGRAD = _find("torch._C:_after_autograd_keyset")
_is_excluded = _find("torch._C:_dispatch_tls_is_dispatch_key_excluded", _maybe)
_AUTOGRAD = torch.DispatchKey.AutogradFunctionality
_call_boxed = _find("torch._C:_dispatch_call_boxed")


def after_autograd(keys: Keys) -> Keys:
    """The keys with which an Autograd kernel passes its call on."""
    if _AFTER_AUTOGRAD is None:
        return keys.remove(keys.highestPriorityTypeId())
    return keys & _AFTER_AUTOGRAD


def skips_autograd(tensor: Tensor) -> bool:
    """Whether the dispatcher would, as in inference mode or inside another op."""
    return tensor.is_inference() or _is_excluded(_AUTOGRAD)


def past_autograd(op: Op) -> Callable[..., Any]:
    """`op` for plain tensors: without its Autograd kernel, or a search for subclasses."""
    handle = getattr(op, "_handle", None)
    direct = op if _call_boxed is None or handle is None else functools.partial(_call_boxed, handle)

    def call(*arguments: Any) -> Any:
        with below_autograd():
            return (op if _in_function_mode() else direct)(*arguments)

    return call


# ---- One level of differentiation. Without all of these, `torch.func` refuses our gradients. ----

SingleLevelFunction: Any = _find("torch.autograd.function:_SingleLevelFunction")
single_level = _find("torch._functorch.utils:enable_single_level_autograd_function")
forward_grad_enabled = _find("torch.autograd.forward_ad:_set_fwd_grad_enabled")
if None in (SingleLevelFunction, single_level, forward_grad_enabled):
    SingleLevelFunction = torch.autograd.Function
    single_level = forward_grad_enabled = contextlib.nullcontext


class Function(SingleLevelFunction):
    """With what compiled autograd asks of any other function."""

    _compiled_autograd_key = staticmethod(_find("torch.autograd:Function._compiled_autograd_key"))


# ---- Symbolic sizes. Without this, sizes that depend on data do not export. ----

_guard_or_false = _find("torch.fx.experimental.symbolic_shapes:guard_or_false", bool)


def surely(condition: Any) -> bool:
    """`condition`, or False if it is about a size that only the data will tell."""
    if type(condition) is bool and not is_dynamo_compiling():  # to Dynamo, a symbol is a bool too
        return condition
    # Under torch.jit.trace, sizes are tensors.
    return bool(condition) if type(condition) is Tensor else _guard_or_false(condition)


# ---- DTensor. Without all of these, it refuses our ops. ----

DTensorSpec = _find("torch.distributed.tensor._dtensor_spec:DTensorSpec")
OpSpec = _find("torch.distributed.tensor._op_schema:OpSpec")
OpStrategy = _find("torch.distributed.tensor._op_schema:OpStrategy")
RuntimeSchemaInfo = _find("torch.distributed.tensor._op_schema:RuntimeSchemaInfo")
redistribute_costs = _find("torch.distributed.tensor._ops.utils:generate_redistribute_costs")
register_op_strategy = _find(
    "torch.distributed.tensor:DTensor._op_dispatcher.sharding_propagator.register_op_strategy"
)
HAS_DTENSOR = all(found for path, found in FOUND.items() if path.startswith("torch.distributed"))


# ---- torchvision. Without this, subclasses of its tv_tensors go to its own functions. ----

_get_kernel = _find("torchvision.transforms.v2.functional._utils:_get_kernel")


def kernel_of(functional: Callable[..., Any], kind: type) -> Callable[..., Any] | None:
    """What torchvision's `functional` runs for inputs of type `kind`, if anything."""
    if _get_kernel is None:
        return functools.partial(functional)  # the same as no other type's
    try:
        return _get_kernel(functional, kind)
    except TypeError:
        return None


# ---- Pillow. Without all of these, it resizes its own images, and match="pillow" fails. ----

Pixels = Any  # what holds an image's memory

new_pixels = _find("PIL.Image:core.new")  # from a mode and a size; it leaves them unset
HAS_PIXELS = None not in (new_pixels, _find("PIL.Image:Image._new"))
capsule_of = operator.attrgetter("ptr")  # the record that csrc/python/pillow/image.cpp reads
CROP_METHODS = ("crop", "_crop", "_new")  # those that `Image.crop` runs


def pixels_of(image: Image) -> Pixels:
    """Decodes the file, which settles the mode. They outlive a `close` in another thread."""
    image.load()
    return image.im


def image_of(pixels: Pixels, like: Image) -> Image:
    return like._new(pixels)


# ---- Pillow's files. Without one of these, it decodes each image that it has opened. ----

_JPEG_FILES = JpegImageFile, MpoImageFile
_CLOSES = _find("PIL.Image:Image._close_exclusive_fp_after_loading")


_PIXELS = "_im" if isinstance(vars(Image).get("im"), property) else "im"  # from Pillow 11 on


def pixels_if_any(image: Any) -> Pixels | None:
    return getattr(image, _PIXELS, None)


def unread_jpeg(image: Any, most_bytes: int) -> bytes | None:
    """Its file, or the start of a longer one, if `load` would decode just that at full size."""
    if type(image) not in _JPEG_FILES or _CLOSES is None or "_exclusive_fp" not in vars(image):
        return None
    stored = "CMYK;I" if image.mode == "CMYK" else image.mode
    whole = [("jpeg", (0, 0, *image.size), 0, (stored, ""))]
    if image.tile != whole or image.decoderconfig or image.fp is None or "load" in vars(image):
        return None
    image.fp.seek(0, io.SEEK_END)
    size = min(image.fp.tell(), most_bytes + 1)
    image.fp.seek(0)
    return image.fp.read(size)


def mark_loaded(image: Any, pixels: Pixels) -> None:
    """Leaves an opened file as `load` does."""
    image.im, image.tile, image.readonly = pixels, [], 0
    if image._exclusive_fp and image._close_exclusive_fp_after_loading:
        image.fp.close()
    image.fp = None


def image_without_pixels(mode: str, size: tuple[int, ...], like: Image) -> Image:
    return like._new(SimpleNamespace(mode=mode, size=size))  # type: ignore[arg-type]


# ---- `enable`. Without one of these, the calls that need it go to the original. ----

# Where torchvision resizes tensors.
V1_MODULE = "torchvision.transforms._functional_tensor"
V2_MODULE = "torchvision.transforms.v2.functional._geometry"
v1_resize = _find(f"{V1_MODULE}:resize")
v2_interpolation = _find(f"{V2_MODULE}:_check_interpolation")

unseen_by_handlers = _find("torch._C:DisableTorchFunction", contextlib.nullcontext)
unseen_by_modes = _find("torch._C:_DisableTorchDispatch", contextlib.nullcontext)
# Such as those of `checkpoint`, or None. It takes False.
saved_tensor_hooks = _find("torch._C:_autograd._top_saved_tensors_default_hooks", _maybe)

# What `python -m` calls.
run_module_as_main = _find(
    "runpy:_run_module_as_main",
    lambda name, _=True: runpy.run_module(name, run_name="__main__", alter_sys=True),
)


def inherited_by_children() -> dict[str, Any]:
    """What `multiprocessing` hands to each process that this one starts."""
    return getattr(multiprocessing.current_process(), "_config", {})


compile_context = _find("torch._guards:CompileContext.try_get", lambda: None)
# What stands for a plain tensor while torch.compile traces.
TRACED_TENSORS = (
    _find("torch._subclasses.fake_tensor:FakeTensor"),
    _find("torch._subclasses.functional_tensor:FunctionalTensor"),
)
# Whether a condition holds for every size that a graph serves. It adds no guard.
always = _find("torch.fx.experimental.symbolic_shapes:statically_known_true", lambda c: c is True)

_set_strategy = _find("torch._C:_dynamo.eval_frame.set_code_exec_strategy")
_Strategy = _find("torch._dynamo.types:FrameExecStrategy")
_SKIP = _find("torch._dynamo.types:FrameAction.SKIP")


def never_compile(function: Callable[..., Any]) -> None:
    """Keeps Dynamo from starting a graph in `function` or below it, at no cost to a call."""
    if None not in (_set_strategy, _Strategy, _SKIP):
        _set_strategy(function.__code__, _Strategy(_SKIP, _SKIP))


def example_size(size: Any) -> int | None:
    """The value that a size has in the example being traced, unless only the data will tell."""
    return size if type(size) is int else getattr(getattr(size, "node", None), "hint", None)


# ---- `fuse`. Without one of these, the steps that need it run unfused. ----

resized_size = _find(f"{V2_MODULE}:_compute_resized_output_size")
crop_size = _find(f"{V2_MODULE}:_center_crop_parse_output_size")
crop_padding = _find(f"{V2_MODULE}:_center_crop_compute_padding")
crop_anchor = _find(f"{V2_MODULE}:_center_crop_compute_crop_anchor")
margins_of = _find(f"{V2_MODULE}:_parse_pad_padding")  # left, right, top, bottom
_get_fill = _find("torchvision.transforms.v2._utils:_get_fill")
tree_map = _find("torch.utils._pytree:tree_map")  # it finds the leaves that v2 does

ImageClassification = _find("torchvision.transforms._presets:ImageClassification")
ObjectDetection = _find("torchvision.transforms._presets:ObjectDetection")
SemanticSegmentation = _find("torchvision.transforms._presets:SemanticSegmentation")
VideoClassification = _find("torchvision.transforms._presets:VideoClassification")

OPEN_CLIPS_TO_RGB = "_convert_to_rgb"  # a function that its older releases put in a Compose
# transformers' method that turns decoded clips into tensors. It is only ever overridden.
PREPARE_VIDEOS = "BaseVideoProcessor", "_prepare_input_videos"
# The module of its two back ends, and functions that its methods find among their globals.
BACK_ENDS = "transformers.image_processing_backends"
RESIZE_ARRAY, CUT_PATCHES = "np_resize", "convert_image_to_patches"
PAD_TILES = "pad_batches_and_tiles"

# A tensor with a shape and a dtype, and no memory.
hollow_tensor = _find("torch:Tensor._make_wrapper_subclass")
# For a subclass that is no tv_tensor, and so gets the tensor's kernel of every other function.
register_kernel = _find("torchvision.transforms.v2.functional._utils:_register_kernel_internal")

_V2_KERNELS = _find("torchvision.transforms.v2.functional._utils:_KERNEL_REGISTRY", {})
collate_functions = _find("torch.utils.data._utils.collate:default_collate_fn_map", {})


def v2_functions() -> list[Callable[..., Any]]:
    """Those that `register_kernel` takes."""
    return [] if register_kernel is None else list(_V2_KERNELS)


def callers_module() -> str | None:
    """That of the code which called the function that calls this."""
    return sys._getframe(2).f_globals.get("__name__")


def iterates_itself(loader: DataLoader[Any]) -> bool:
    """Whether its class may do more with a batch than pass it on."""
    names = "__iter__", "_get_iterator"
    return any(getattr(type(loader), n, None) is not getattr(DataLoader, n, None) for n in names)


ITERATOR = "_iterator"  # where a loader keeps its persistent workers
_Finalize = _find("multiprocessing.util:Finalize", lambda *_, **__: None)


def has_ended_its_workers(iterator: Any) -> bool:
    return getattr(iterator, "_shutdown", False) is True


def at_workers_exit(function: Callable[[], Any]) -> None:
    _Finalize(None, function, exitpriority=0)


# Whether operations on a tv_tensor give one too.
keeps_tv_tensors = _find(
    "torchvision.tv_tensors._torch_function_helpers:_must_return_subclass", _maybe
)
# Makes compiled code raise, not crash, if it asks a hollow tensor for its memory.
refuse_address = _find("torch._C:_set_throw_on_mutable_data_ptr", _maybe)

_GLOBAL_HOOKS = [
    _find(f"torch.nn.modules.module:_global_forward_{name}", True)
    for name in ("hooks", "pre_hooks")
]


def has_global_hooks() -> bool:
    """Whether every module's call is hooked."""
    return any(_GLOBAL_HOOKS)


def fill_of(transform: Any, kind: type) -> Any:
    """What a v2 transform pads inputs of type `kind` with."""
    return _get_fill(transform._fill, kind)


def types_with_a_fill(transform: Any) -> list[type]:
    """Those for which a v2 transform has a fill of their own."""
    return [key for key in vars(transform).get("_fill", ()) if isinstance(key, type)]


def is_customised(transform: Any, methods: tuple[str, ...]) -> bool:
    """Whether it has hooks, was compiled in place, or has its own version of one of `methods`."""
    own = getattr(transform, "__dict__", {})
    hooks = own.get("_forward_hooks") or own.get("_forward_pre_hooks")
    return bool(hooks or own.get("_compiled_call_impl")) or not own.keys().isdisjoint(methods)


def share_state(module: torch.nn.Module, original: torch.nn.Module) -> None:
    """Gives `module` the very children, parameters and buffers of `original`, under their names."""
    state = "_modules", "_parameters", "_buffers", "_non_persistent_buffers_set"
    for name in (*state, "_save_to_state_dict", "_load_from_state_dict"):
        vars(module)[name] = getattr(original, name)
