"""Finishes a parcel on the device, in three stages. Only the last waits for the GPU.

Two run on other threads. Each call of torch's there lets go of the GIL, and taking it back stalls
the training loop for longer than such a call takes. So they make as few as they can.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Iterable
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ... import _C
from ..._calls import Calls
from ..._inputs.decoding import by_pillow, packets
from ..._inputs.files import File
from ..._ops import run
from ..._ops.preprocessing import Preprocessing
from .parcels import Owed, Parcel, Pass, Ready
from .post import Cargo

# A worker that was forked in the middle of our native code could inherit a lock that is held.
_launching = threading.RLock()
os.register_at_fork(
    before=_launching.acquire,
    after_in_parent=_launching.release,
    after_in_child=_launching.release,
)


@functools.cache
def _side_stream(device: torch.device) -> Any:
    """Its few small kernels go ahead of the model's."""
    return torch.cuda.Stream(device, priority=-1)


class Delivery:
    """The device is the CPU only under the tests' emulator."""

    def __init__(self, parcel: Parcel, cargo: Cargo, device: torch.device) -> None:
        self.parcel, self.cargo, self.device = parcel, cargo, device
        self.is_gpu = device.type == "cuda"
        self.is_staged = False
        self.started: Future[None] | None = None

    def stage(self) -> None:
        """Copies the cargo to pinned memory. With workers, a thread of the loader's does this."""
        if not self.is_staged:
            # One that is pinned already would be uploaded in place, while its owner may change it.
            self.staged = [
                torch.empty_like(tensor, pin_memory=self.is_gpu).copy_(tensor)
                for tensor in self.cargo.tensors
            ]
            self.packed = [
                packets.pack([*self.cargo.files[chunk.files]], chunk.packets_size, self.is_gpu)
                for chunk in self.parcel.chunks
            ]
            self.is_staged = True

    def start(self, launcher: Executor) -> None:
        if self.started is None:
            # It takes no jobs once the main thread has ended. Then `finish` does this one.
            with contextlib.suppress(RuntimeError):
                self.started = launcher.submit(self.enqueue)

    def enqueue(self) -> None:
        self.stage()
        with _launching, self.aside():
            self.ready = [tensor.to(self.device, non_blocking=True) for tensor in self.staged]
            self.made: dict[int, Tensor] = {}
            self.verdicts = [self.make(i, ()) for i in range(len(self.parcel.chunks))]
            for owed in self.parcel.owed:
                if owed.ready is not None:
                    rows, places = owed.ready
                    self.place(owed, self.ready[rows.index], places)

    def finish(self, calls: Calls) -> Any:
        """The batch, which any stream may use at once."""
        self.enqueue() if self.started is None else self.started.result()
        self.wait()
        for i, verdicts in enumerate(self.verdicts):
            faults = {j: verdict for j, verdict in enumerate(verdicts.tolist()) if verdict}
            calls.taken["JPEG"] += len(verdicts) - len(faults)
            calls.passed.update(("JPEG", _C.jpeg_verdict_text(each)) for each in faults.values())
            if faults:
                with self.aside():
                    self.make(i, faults)
                self.wait()
        return self.parcel.frame.filled_with([*map(self.filled_in, self.parcel.tensors)])

    @contextlib.contextmanager
    def aside(self) -> Any:
        """On the side stream, and in no mode that the training loop happens to be in."""
        stream = _side_stream(self.device) if self.is_gpu else None
        with torch.inference_mode(False), torch.cuda.stream(stream):
            yield
            self.done = stream and stream.record_event(torch.cuda.Event(blocking=True))

    def wait(self) -> None:
        if self.done is not None:
            self.done.synchronize()

    def make(self, index: int, damaged: Iterable[int]) -> Tensor:
        """Decodes a chunk and runs its passes. Pillow decodes the `damaged` files. The verdicts
        that it returns are on the host once the GPU has got that far."""
        files, _, boxes, starts, passes = self.parcel.chunks[index]
        images = torch.empty(starts[-1], dtype=torch.uint8, device=self.device)
        verdicts = packets.enqueue(self.packed[index], boxes, self.device, images, starts[:-1])[1]
        for i in damaged:
            top, left, height, width = boxes[4 * i : 4 * i + 4]
            pixels = np.array(by_pillow.image_of(File(self.cargo.files[files][i]))[0])
            part = torch.from_numpy(pixels[top : top + height, left : left + width].ravel())
            images[starts[i] : starts[i] + len(part)] = part
        for each in passes:
            self.place(self.parcel.owed[each.owed], self.computed(each, images), each.rows)
        return verdicts.to("cpu", non_blocking=True)

    def computed(self, owed: Pass, images: Tensor) -> Tensor:
        def compute(call: Preprocessing) -> Tensor:
            return run.preprocess_within(owed.places, *call)

        call, programs = owed.call, owed.programs
        lookup = None if owed.table is None else torch.from_numpy(owed.table).view(call.dtype)
        call = call._replace(images=[images], lookup=lookup)
        if programs is None:
            return compute(call)
        values = programs.values and self.ready[programs.values.index]
        return programs._replace(values=values).around(compute, call)

    def place(self, owed: Owed, rows: Tensor, places: Ready | None) -> None:
        if places is None:
            self.made[owed.index] = rows if rows.shape == owed.shape else rows.resize_(owed.shape)
            return
        if owed.index not in self.made:
            self.made[owed.index] = rows.new_empty(owed.shape)
        whole, indices = self.made[owed.index].view(owed.rows, -1), self.ready[places.index]
        whole.index_copy_(0, indices, rows.reshape(len(indices), -1))

    def filled_in(self, value: Any) -> Any:
        if not isinstance(value, (Ready, Owed)):
            return value.to(self.device)
        tensor = self.made[value.index] if type(value) is Owed else self.ready[value.index]
        if self.is_gpu:  # or the next batch could get its memory while the model still reads it
            tensor.record_stream(torch.cuda.current_stream(self.device))
        kind = getattr(value, "kind", Tensor)
        return tensor if kind is Tensor else tensor.as_subclass(kind)
