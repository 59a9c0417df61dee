"""Steps as programs write them. Each notes in a log all that it can see and all that it does."""

import random
import re
from collections.abc import Mapping

import numpy as np
import torch
from PIL import Image
from torch import Tensor

IMAGES = (Tensor, np.ndarray, Image.Image)


def seen(image, strides=True):
    """Everything that a step can tell of an image, or of those in a container."""
    if isinstance(image, Tensor):
        dense = image.as_subclass(Tensor).clone(memory_format=torch.contiguous_format)
        values = dense.view(-1).view(torch.uint8).numpy()
        layout = image.stride() if strides else None
        return type(image), image.dtype, image.shape, image.device, layout, hash(values.tobytes())
    if isinstance(image, np.ndarray) and image.dtype == object:
        return type(image), seen(list(image), strides)
    if isinstance(image, np.ndarray):
        layout = (image.strides, image.flags.writeable) if strides else None
        return type(image), image.dtype, image.shape, layout, hash(image.tobytes())
    if isinstance(image, Image.Image):
        return type(image), image.mode, image.size, dict(image.info), hash(image.tobytes())
    if isinstance(image, Mapping):
        return type(image), [(key, seen(value, strides)) for key, value in image.items()]
    if isinstance(image, (list, tuple)):
        return type(image), [seen(item, strides) for item in image]
    if isinstance(image, Exception):
        return type(image), re.sub("0x\\w+", "", str(image)), type(image.__context__)
    return repr(image)


def scribble(image):
    if isinstance(image, Image.Image):
        image.paste(Image.new(image.mode, (3, 2), 99), (1, 1))
    elif image.ndim > 1 and (isinstance(image, Tensor) or image.flags.writeable):
        image[..., 1:3, 1:4] = 1
    return image


def draw_numbers(image, log, kept):
    log.append((random.random(), np.random.rand(), torch.rand(1).item()))
    return image


def add_noise(image, log, kept):
    """torch draws it in the order of the image's memory."""
    is_float = isinstance(image, Tensor) and image.is_floating_point()
    return image + torch.randn_like(image) if is_float else image


def flip_sometimes(image, log, kept):
    if isinstance(image, Image.Image) or random.random() < 0.5:
        return image
    return image.flip(-1) if isinstance(image, Tensor) else image[..., ::-1]


def work_in_place(image, log, kept):
    return scribble(image)


def flatten(image, log, kept):
    """`view` raises at some strides."""
    return image.view(-1).view(image.shape) if isinstance(image, Tensor) else image


def keep(image, log, kept):
    kept.append(image)
    return image


def change_what_was_kept(image, log, kept):
    for old in kept:
        scribble(old)
    return keep(image, log, kept)


def reuse_a_buffer(image, log, kept):
    for old in kept:
        if type(old) is type(image) is Image.Image and (old.mode, old.size) == (
            image.mode,
            image.size,
        ):
            old.paste(image)
            return old
        if type(old) is type(image) is Tensor and (old.shape, old.dtype) == (
            image.shape,
            image.dtype,
        ):
            return old.copy_(image.clone())
    return keep(image, log, kept)


def raise_sometimes(image, log, kept):
    if random.random() < 0.2:
        raise LookupError(f"after {len(log)} notes")
    return image


def only_look(image, log, kept):
    return image


ACTIONS = [
    *(draw_numbers, add_noise, flip_sometimes, work_in_place, flatten, keep),
    *(change_what_was_kept, reuse_a_buffer, raise_sometimes, only_look, only_look),
]


class Witness:
    """What the hostile steps of one pipeline share."""

    def __init__(self):
        self.log, self.kept = [], []

    def act(self, action, value):
        """On each image in `value`."""
        if isinstance(value, IMAGES):
            self.log.append((action.__name__, seen(value)))
            return action(value, self.log, self.kept)
        if type(value) in (list, tuple):
            return type(value)(self.act(action, item) for item in value)
        if hasattr(value, "convert_to_tensors"):
            value.update({key: self.act(action, item) for key, item in value.items()})
        return value

    def step(self, action):
        def hostile(image):
            return self.act(action, image)

        return hostile


def generator_states():
    numpys = np.random.get_state()
    return seen(torch.get_rng_state()), hash(random.getstate()), seen(numpys[1]), numpys[2]
