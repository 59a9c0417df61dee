"""A batch as a worker leaves it: plain data that says how the GPU is to finish it."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._inputs.decoding import packets, parts
from ..._inputs.decoding.packets import Box
from ..._inputs.files import File
from ..._ops.preprocessing import Preprocessing
from .. import render
from ..augmenting.programs import Programs
from ..deferred import Deferred
from ..handles import TensorHandle
from ..moving.moves import Mixed
from ..plan import Plan
from .batches import Frame, taken_apart
from .post import Cargo

_ALIGNMENT = 128  # in bytes: a line of the GPU's caches


class Ready:
    """Stands for one of the cargo's tensors."""

    __slots__ = ("index",)

    def __init__(self, index: int) -> None:
        self.index = index


class Owed:
    """Stands for a tensor that passes will make. Each of its rows is one image."""

    __slots__ = ("dtype", "index", "kind", "ready", "rows", "shape")

    def __init__(self, index: int, image: Deferred, kind: type) -> None:
        first = image.plans[0]
        self.index, self.kind, self.shape, self.dtype = index, kind, image.shape, first.table.dtype
        self.rows = math.prod(image.shape) // math.prod(first.shape)
        self.ready: tuple[Ready, Ready] | None = None  # rows that the worker made, and their places


class Pass(NamedTuple):
    """One call of the `preprocess` op, and the augmentations around it."""

    call: Preprocessing  # without its images and its table, which torch would send as a tensor
    table: np.ndarray | None
    programs: Programs | None  # whose values are `Ready`
    places: list[int]  # of its images, as `run.preprocess_within` takes them
    owed: int
    rows: Ready | None  # the places of its results, unless they are all


class Chunk(NamedTuple):
    """Files that are decoded together into one tensor. A tensor for each would cost the training
    loop more than all the rest."""

    files: slice  # of the cargo's
    packets_size: int
    boxes: list[int]  # end to end
    starts: list[int]  # in that tensor, and last its size
    passes: list[Pass]


class Parcel(NamedTuple):
    frame: Frame
    tensors: list[Any]  # each is `Ready`, `Owed`, or of a kind that torch itself has to send
    owed: list[Owed]
    chunks: list[Chunk]


class _Row(NamedTuple):
    owed: Owed
    place: int
    plan: Plan
    file: File


def wrap(batch: Any) -> tuple[Parcel, Cargo]:
    wrapping = _Wrapping()
    frame, tensors = taken_apart(batch)
    tensors = [*map(wrapping.stand_in, tensors)]
    files, chunks = wrapping.chunks()
    return Parcel(frame, tensors, wrapping.owed, chunks), Cargo(wrapping.tensors, files)


class _Wrapping:
    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.owed: list[Owed] = []
        self.rows: list[_Row] = []

    def stand_in(self, value: Any) -> Any:
        if isinstance(value, TensorHandle):
            image = value.deferred
            files = [file for plan in image.plans if (file := plan.source.file)]
            has_rows = image.outer is not None or isinstance(image, Mixed)
            if image.value is None and has_rows and len(files) == len(image.plans):
                return self.owe(
                    image, files, Tensor if type(value) is TensorHandle else value.__class__
                )
            value = image.real()
        is_plain = type(value) is Tensor and value.is_cpu and value.layout == torch.strided
        if not is_plain or value.requires_grad or value.is_nested or value.is_quantized:
            return value
        return self.ready(value)

    def ready(self, tensor: Tensor) -> Ready:
        self.tensors.append(tensor)
        return Ready(len(self.tensors) - 1)

    def places(self, rows: Sequence[int]) -> Ready:
        return self.ready(torch.tensor(rows, device="cpu"))

    def owe(self, image: Deferred, files: list[File], kind: type) -> Owed:
        self.owed.append(owed := Owed(len(self.owed), image, kind))
        places: Sequence[int] = range(owed.rows)
        if isinstance(image, Mixed):
            others = sorted({*places} - {*image.places})
            places, owed.ready = image.places, (self.ready(image.others), self.places(others))
        self.rows += (_Row(owed, *row) for row in zip(places, image.plans, files, strict=True))
        return owed

    def chunks(self) -> tuple[list[Any], list[Chunk]]:
        covers = parts.covering([r.file for r in self.rows], [r.plan.box for r in self.rows])
        files, contents = [*covers], [file.data for file in covers]
        headers = packets.inspect(contents)
        boxes = [*map(packets.Header.clipped, headers, covers.values())]
        # A box can lie wholly in padding. Then it reads nothing of whatever pixel we decode.
        boxes = [box if min(box[2:]) > 0 else (0, 0, 1, 1) for box in boxes]
        chunks = packets.chunks(headers)
        return contents, [self.chunk(s, files[s], boxes[s], headers[s]) for s in chunks]

    def chunk(
        self, some: slice, files: list[File], boxes: list[Box], headers: list[packets.Header]
    ) -> Chunk:
        sizes = (3 * height * width for _, _, height, width in boxes)
        starts = [0, *itertools.accumulate(size + -size % _ALIGNMENT for size in sizes)]
        index_of = {file: i for i, file in enumerate(files)}
        by_owed: dict[Owed, list[_Row]] = {}
        for row in self.rows:
            if row.file in index_of:
                by_owed.setdefault(row.owed, []).append(row)
        passes = []
        for owed, rows in by_owed.items():
            for group in render.groups_of([row.plan for row in rows]):
                own = [rows[i] for i in group]
                indices = [index_of[row.file] for row in own]
                passes.append(self.pass_of(owed, own, [(starts[i], boxes[i]) for i in indices]))
        size = sum(header.packet_size for header in headers)
        return Chunk(some, size, [*itertools.chain(*boxes)], starts, passes)

    def pass_of(self, owed: Owed, rows: list[_Row], decoded: list[tuple[int, Box]]) -> Pass:
        """For each row, `decoded` has where its pixels start and which of its file's they are."""
        plans = [row.plan for row in rows]
        corners = [box[:2] for _, box in decoded]
        call = render.described(plans, False, render.rows_of(plans[0]), corners)
        table = None if call.lookup is None else call.lookup.view(torch.uint8).numpy()
        programs = Programs.of(plans)
        if programs is not None and programs.values is not None:
            programs = programs._replace(values=self.ready(programs.values))
        channels = plans[0].source.channels
        images = [n for start, box in decoded for n in (start, channels, *box[2:])]
        places = None if len(rows) == owed.rows else self.places([row.place for row in rows])
        call = call._replace(layout="CHW", lookup=None)
        return Pass(call, table, programs, images, owed.index, places)
