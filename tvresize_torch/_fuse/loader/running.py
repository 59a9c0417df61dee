"""Runs a copy of a loader whose collate function leaves batches unfinished, and finishes them."""

import contextlib
import functools
import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch.utils.data import DataLoader, get_worker_info

from ... import _internals
from ..._calls import Calls
from ..._inputs.decoding import by_kernels
from ..fetch import Fetch, fetching
from . import hooks, parcels
from .delivery import Delivery
from .post import Office

NO_FILES = "no JPEG file reached the end of a fused pipeline undecoded"


@dataclass(eq=False)
class _Sender:
    """The part that each worker gets a copy of."""

    collate_fn: Callable[[Any], Any]
    worker_init_fn: Callable[[int], None] | None
    device: torch.device
    obstacle: str | None  # to decoding there
    has_workers: bool
    office: Office = field(default_factory=Office)
    sent: int = 0

    def start_worker(self, worker: int) -> None:
        if self.worker_init_fn is not None:
            self.worker_init_fn(worker)
        # Deferred samples are many small objects, so the collector runs often. Going through all
        # that the program has imported would take a third of a worker's time.
        gc.freeze()
        hooks.fetch_from_now_on(Fetch(self.obstacle is None))

    def collate(self, samples: Any) -> tuple[Any, Calls]:
        batch, fetch = self.collate_fn(samples), fetching.get()
        assert fetch is not None
        if self.obstacle != by_kernels.ON_THE_CPU:
            parcel, cargo = parcels.wrap(batch)
            if not parcel.chunks:
                fetch.calls.passed["DataLoader", self.obstacle or NO_FILES] += 1
            worker = get_worker_info().id if self.has_workers else 0  # type: ignore[union-attr]
            carried = self.office.send(cargo) if self.has_workers else cargo
            self.sent += 1
            batch = _Arrival(parcel, carried, self.device, self.office.number, worker, self.sent)
        return batch, fetch.drain()


@dataclass(eq=False)
class _Arrival:
    parcel: parcels.Parcel
    cargo: Any
    device: torch.device
    office: int
    worker: int
    number: int  # among its worker's

    @functools.cached_property
    def delivery(self) -> Delivery:
        return Delivery(self.parcel, self.cargo, self.device)

    def pin_memory(self) -> "_Arrival":
        """torch calls this as soon as a batch has come, in a thread of its own."""
        self.delivery.stage()
        _waiting[self.office, self.worker, self.number] = self.delivery
        return self


# Batches that are here, by their office, worker and number.
_waiting: WeakValueDictionary[tuple[int, int, int], Delivery] = WeakValueDictionary()


class Run:
    """One set of workers. It takes over `loader`."""

    def __init__(self, loader: DataLoader[Any], device: torch.device) -> None:
        self.device, self.workers = device, loader.num_workers
        obstacle = by_kernels.obstacle(device)
        self.defers = obstacle is None
        sender = _Sender(
            loader.collate_fn, loader.worker_init_fn, device, obstacle, self.workers > 0
        )
        self.loader, self.office = loader, sender.office
        self.loader.collate_fn, self.loader.worker_init_fn = sender.collate, sender.start_worker
        self.loader.pin_memory = loader.pin_memory or device.type == "cuda"
        # Its thread starts with its first job, and ends when it is dropped.
        start = functools.partial(torch.cuda.set_device, device) if device.type == "cuda" else None
        self.launcher = ThreadPoolExecutor(1, "tvresize", start)
        self.latest: dict[int, int] = {}  # the number of each worker's last batch

    def successor(self, batch: _Arrival) -> Delivery | None:
        """The batch that comes next, if it is here. Asking the loader for it would advance the
        sampler ahead of time, but the workers take turns. A wrong guess does no harm."""
        self.latest[batch.worker] = batch.number
        worker = (batch.worker + 1) % self.workers
        return _waiting.get((batch.office, worker, self.latest.get(worker, 0) + 1))


class Batches:
    def __init__(self, run: Run, calls: Calls) -> None:
        self.run, self.calls = run, calls
        # The thread that pins takes over the current device.
        with torch.cuda.device(run.device.index if run.device.type == "cuda" else -1):
            self.batches = iter(run.loader)

    def __iter__(self) -> "Batches":
        return self

    def __len__(self) -> int:
        return len(self.batches)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("batches"), name)

    def __next__(self) -> Any:
        run = self.run
        with contextlib.nullcontext() if run.workers else hooks.during(Fetch(run.defers)):
            try:
                batch, calls = next(self.batches)
            except StopIteration:
                if _internals.has_ended_its_workers(self.batches):  # a dataset may raise it too
                    run.launcher.shutdown()
                    run.office.blocks.clear()
                raise
        self.calls.taken.update(calls.taken)
        self.calls.passed.update(calls.passed)
        if type(batch) is not _Arrival:
            return batch
        if not run.workers:
            return batch.delivery.finish(self.calls)
        batch.delivery.start(run.launcher)
        finished = batch.delivery.finish(self.calls)
        # Last, because its thread would take the GIL from this one.
        if (successor := run.successor(batch)) is not None:
            successor.start(run.launcher)
        return finished
