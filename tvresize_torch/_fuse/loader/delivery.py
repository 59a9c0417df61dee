"""Finishes a parcel on the device, in three stages. Only the last waits for the GPU."""

import contextlib
import functools
from typing import Any

import torch
from torch import Tensor

from ... import _C
from ..._calls import Calls
from ..._inputs.decoding import packets, tensors
from ..._inputs.files import File
from ..._ops import run
from .parcels import Chunk, Owed, Parcel, Ready
from .post import Cargo


@functools.cache
def _side_stream(device: torch.device) -> Any:
    """Its few small kernels go ahead of the model's."""
    return torch.cuda.Stream(device, priority=-1)


class Delivery:
    """The device is the CPU only under the tests' emulator."""

    def __init__(self, parcel: Parcel, cargo: Cargo, device: torch.device) -> None:
        self.parcel, self.cargo, self.device = parcel, cargo, device
        self.is_gpu = device.type == "cuda"
        self.packed: list[packets.Packed] | None = None
        self.is_started = False

    def stage(self) -> None:
        """Copies the cargo to pinned memory. With workers, a thread of the loader's does this."""
        if self.packed is None:
            # One that is pinned already would be uploaded in place, while its owner may change it.
            self.staged = [
                torch.empty_like(tensor, pin_memory=self.is_gpu).copy_(tensor)
                for tensor in self.cargo.tensors
            ]
            files = [[*self.cargo.files[chunk.files]] for chunk in self.parcel.chunks]
            self.packed = [packets.pack(each, _C.jpeg_inspect(each), self.is_gpu) for each in files]

    def start(self) -> None:
        """Enqueues all the work."""
        if self.is_started:
            return
        self.stage()
        with self.aside():
            self.ready = [tensor.to(self.device, non_blocking=True) for tensor in self.staged]
            self.made: dict[int, Tensor] = {}
            self.verdicts = []
            for chunk, packed in zip(self.parcel.chunks, self.packed or (), strict=True):
                images, verdicts = packets.enqueue(packed, chunk.boxes, self.device)
                self.verdicts.append(verdicts.to("cpu", non_blocking=True))
                self.run_passes(chunk, images)
            for owed in self.parcel.owed:
                if owed.ready is not None:
                    rows, places = owed.ready
                    self.place(owed, self.ready[rows.index], places)
        self.is_started = True

    def finish(self, calls: Calls) -> Any:
        """The batch, which any stream may use at once."""
        self.start()
        self.wait()
        for chunk, verdicts in zip(self.parcel.chunks, self.verdicts, strict=True):
            faults = [_C.jpeg_verdict_text(verdict) for verdict in verdicts.tolist() if verdict]
            calls.taken["JPEG"] += len(chunk.boxes) - len(faults)
            calls.passed.update(("JPEG", fault) for fault in faults)
            if faults:  # this way has Pillow decode those
                files = [File(data) for data in self.cargo.files[chunk.files]]
                with self.aside():
                    self.run_passes(chunk, tensors.decode(files, self.device, chunk.boxes))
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

    def run_passes(self, chunk: Chunk, images: list[Tensor]) -> None:
        for call, table, files, channels, index, places in chunk.passes:
            sources = [images[i] if channels == 3 else images[i][:1] for i in files]
            lookup = None if table is None else torch.from_numpy(table).view(call.dtype)
            rows = run.preprocess(*call._replace(images=sources, lookup=lookup))
            self.place(self.parcel.owed[index], rows, places)

    def place(self, owed: Owed, rows: Tensor, places: Ready | None) -> None:
        if places is None:
            self.made[owed.index] = rows.resize_(owed.shape)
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
