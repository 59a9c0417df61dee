"""One of two ranks. For every kind of dataset, its fused loader equals its original."""

import copy
import sys
from pathlib import Path

import torch.distributed as dist
from loading import KINDS, assert_same, epochs, loader_of
from support.jpegs import has_kernels
from torch.utils.data import DistributedSampler

import tvresize_torch as tvr

folder, device, store, rank = Path(sys.argv[1]), *sys.argv[2:]
dist.init_process_group("gloo", f"file://{store}", world_size=2, rank=int(rank))
for kind, (make, _, is_deferred) in KINDS.items():
    sampler = None if kind == "shards" else DistributedSampler(make(folder))
    original = loader_of(kind, folder, sampler=sampler, shuffle=False, num_workers=2)
    fused = tvr.fuse(copy.deepcopy(original), device)
    for epoch in range(2):
        for loader in (fused, original) if sampler else ():
            loader.sampler.set_epoch(epoch)
        assert_same(epochs(fused, 1), epochs(original, 1), device)
        dist.barrier()
    assert (fused.calls.taken["JPEG"] > 0) == (is_deferred and has_kernels(device))
dist.destroy_process_group()
