"""`preprocess` and `patchify` one step at a time, with `resize` and torch; and seeded calls."""

import itertools
import random

import torch
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr
from support.tensors import MODES, interleave, noise

SAMPLING = ("interpolation", "antialias", "match")


def resized(image, size, i, keywords):
    """Image `i`, which is [..., C, H, W], as far as it is still in the input's dtype."""
    if keywords.get("channels") is not None:
        image = image.cpu()[..., list(keywords["channels"]), :, :].to(image.device)
    sampling = {name: keywords[name] for name in SAMPLING if name in keywords}
    box = keywords["boxes"][i] if "boxes" in keywords else (0, 0, *image.shape[-2:])
    image = tvr.resized_crop(image, *box, size, **sampling).cpu()
    return image.flip(-1) if "flip" in keywords and keywords["flip"][i] else image


def converted(image, keywords):
    if (lookup := keywords.get("lookup")) is not None:
        rows = lookup.cpu().expand(image.shape[-3], 256)
        planes = [row[plane.long()] for row, plane in zip(rows, image.unbind(-3), strict=True)]
        return torch.stack(planes, -3)
    dtype = keywords.get("dtype", torch.float32)
    working = torch.promote_types(dtype, torch.float32) if dtype.is_floating_point else dtype
    image = F.to_dtype(image, working, scale=keywords.get("scale", True))
    if "mean" in keywords:
        image = F.normalize(image, keywords["mean"], keywords["std"])
    return image.to(dtype)


def on_canvas(images, sizes, canvas, offsets, fill=None, **keywords):
    results = []
    for i, (image, size, (top, left)) in enumerate(zip(images, sizes, offsets, strict=True)):
        image = resized(image, size, i, keywords)
        ground = image.new_empty(*image.shape[:-2], *canvas)
        ground[:] = torch.tensor(fill or 0).reshape(-1, 1, 1)
        result = converted(ground, keywords)
        if fill is None:
            result.zero_()
        rows = [y for y in range(canvas[0]) if 0 <= y - top < size[0]]
        columns = [x for x in range(canvas[1]) if 0 <= x - left < size[1]]
        if rows and columns:
            part = image[..., rows[0] - top :, columns[0] - left :][
                ..., : len(rows), : len(columns)
            ]
            result[..., rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] = converted(
                part, keywords
            )
        results.append(result)
    return torch.stack(results)


def in_patches(images, sizes, patch, merge=1, frames=1, order="CHW", pad_to=None, **keywords):
    results, grids = [], []
    for i, (image, size) in enumerate(zip(images, sizes, strict=True)):
        clip = converted(resized(image, size, i, keywords), keywords)
        clip = clip if clip.ndim == 4 else clip[None]
        grid = [-(-len(clip) // frames), size[0] // patch, size[1] // patch]
        rows = []
        for t, block_y, block_x, y, x in itertools.product(
            *map(range, [grid[0], grid[1] // merge, grid[2] // merge, merge, merge])
        ):
            top, left = (block_y * merge + y) * patch, (block_x * merge + x) * patch
            times = [min(t * frames + f, len(clip) - 1) for f in range(frames)]
            piece = clip[:, :, top : top + patch, left : left + patch][times]
            rows.append(
                (piece.transpose(0, 1) if order == "CHW" else piece.movedim(1, -1)).flatten()
            )
        rows += [torch.zeros_like(rows[0])] * ((pad_to or 0) - len(rows))
        results.append(torch.stack(rows))
        grids.append(grid)
    return (torch.stack if pad_to else torch.cat)(results), torch.tensor(grids)


class Case(random.Random):
    """Random images, and the keywords that all three functions take."""

    def __init__(self, seed, device, same_length=True):
        super().__init__(seed)
        dtype = self.choice([torch.uint8] * 6 + [torch.int16, torch.float32, torch.float64])
        count, channels = self.randint(1, 3), self.choice([1, 2, 3, 3, 3, 4, 6])
        # In float64, the GPU promises equal bits only for small windows.
        self.longest = self.choice([5, 30, 30 if dtype == torch.float64 else 110])
        length, stacked = self.choice([0, 0, self.randint(1, 4)]), self.often(0.25)
        shapes = [
            (
                *[length if same_length else self.randint(1, 5)] * (length > 0),
                channels,
                *self.sides(),
            )
            for _ in range(count)
        ]
        if stacked:
            self.images = self.arranged(noise((count, *shapes[0]), dtype, device, seed))
        else:
            self.images = [self.arranged(noise(shape, dtype, device, seed)) for shape in shapes]
        self.keywords = self.sampling(dtype)
        if self.often(0.3):
            # Padding in front can change a last bit: it moves the blocks of the CPU's wide sums.
            low = 0 if dtype.is_floating_point else -3
            self.keywords["boxes"] = [
                (self.randint(low, 4), self.randint(low, 4), *self.sides()) for _ in shapes
            ]
        if self.often(0.4):
            self.keywords["flip"] = [self.often(0.6) for _ in shapes]
        if self.often(0.5):
            self.keywords["channels"] = self.order(channels)
        self.channels = len(self.keywords.get("channels", range(channels)))
        self.keywords |= self.storing(dtype, device)

    def often(self, share):
        return self.random() < share

    def sides(self):
        return self.randint(1, self.longest), self.randint(1, self.longest)

    def arranged(self, image):
        return interleave(image) if self.often(0.5) else image

    def order(self, channels):
        run = list(range(self.randrange(channels // 2 + 1), channels))
        return self.choice(
            [run, run[::-1], run[::-1], self.choices(range(channels), k=self.randint(1, 4))]
        )

    def sampling(self, dtype):
        mode, antialias = self.choice(MODES)
        matches = [None, "torchvision", *["pillow-11.3", "pillow-13"] * antialias]
        match = self.choice(matches) if dtype == torch.uint8 else None
        return {"interpolation": mode, "antialias": antialias, "match": match}

    def storing(self, dtype, device):
        if dtype == torch.uint8 and self.often(0.3):
            shape = self.choice([(256,), (self.channels, 256)])
            kind = self.choice([torch.uint8, torch.float16, torch.float32, torch.int64])
            return {"lookup": noise(shape, kind, self.choice(["cpu", device]))}
        if self.often(0.25):
            return {"dtype": dtype}
        keywords = {"dtype": self.choice([torch.float32, torch.bfloat16]), "scale": self.often(0.7)}
        if self.often(0.7):
            keywords["mean"] = [self.random() for _ in range(self.channels)]
            keywords["std"] = [0.1 + self.random() for _ in range(self.channels)]
        return keywords

    def out_like(self, expected, device):
        """A view with gaps and dimensions in any order, and the memory around it."""
        order = (
            self.sample(range(expected.ndim), expected.ndim)
            if self.often(0.5)
            else range(expected.ndim)
        )
        memory = torch.full(
            [expected.shape[d] + 2 for d in order], 77, dtype=expected.dtype, device=device
        )
        inside = memory[(slice(1, -1),) * expected.ndim]
        return inside.movedim(tuple(range(expected.ndim)), tuple(order)), memory


def assert_writes(function, case, expected, device):
    """`function(out=...)` returns `expected`, and writes nothing else."""
    if case.often(0.5):
        return assert_same(function(out=None), expected)
    out, memory = case.out_like(expected, device)
    assert function(out=out) is out
    assert_same(out, expected)
    out.fill_(77)
    assert (memory == 77).all()


def assert_same(result, expected):
    torch.testing.assert_close(result.cpu(), expected.cpu(), rtol=0, atol=0)
