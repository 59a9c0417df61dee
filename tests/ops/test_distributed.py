"""Two gloo processes that meet through a file and talk over loopback."""

import datetime
import os

import pytest
import torch
import torch.distributed as dist
from support.tensors import noise

import tvresize_torch as tvr

if not (dist.is_available() and dist.is_gloo_available()):
    pytest.skip("this torch has no gloo", allow_module_level=True)

from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode

# Some differ only in the size or the mode, which DTensor's cache must not confuse.
RESIZES = [
    lambda image: tvr.resize(image, (4, 13)),
    lambda image: tvr.resize(image, (6, 5)),
    lambda image: torch.ops.tvresize.resize(image, (6, 5), "bicubic"),
    lambda image: tvr.resize(image, (6, 5), "nearest", match="pillow"),
    lambda image: tvr.resize_nearest(image, (9, 9), rounding="ceil"),
    lambda image: tvr.interpolate(image, scale_factor=1.3, mode="bilinear"),
    lambda image: tvr.interpolate(image, (3, 4), mode="area"),
]
# By the input's dimensions.
OTHER_RANKS = {
    3: [lambda line: tvr.interpolate(line, 13, mode="linear")],
    5: [lambda volume: tvr.interpolate(volume, (5, 3, 7), mode="tricubic")],
}


def check_data_parallel(rank):
    class Net(torch.nn.Conv2d):
        def forward(self, image):
            return tvr.interpolate(super().forward(image), scale_factor=1.7, mode="bicubic")

    torch.manual_seed(0)
    net, images = Net(3, 2, 3, dtype=torch.float64), noise((4, 3, 8, 9), torch.float64)
    expected = torch.autograd.grad(net(images).square().mean(), list(net.parameters()))
    parallel = torch.nn.parallel.DistributedDataParallel(net)
    parallel(images.chunk(2)[rank]).square().mean().backward()
    torch.testing.assert_close([parameter.grad for parameter in net.parameters()], expected)


def check_shards_stay_put(mesh, shape, placement):
    whole = noise(shape).requires_grad_()
    image = distribute_tensor(whole.detach(), mesh, [placement]).requires_grad_()
    for resize in OTHER_RANKS.get(len(shape), RESIZES):
        expected = resize(whole)
        upstream = noise(expected.shape, seed=1)
        sharded_upstream = distribute_tensor(upstream, mesh, [placement])
        with CommDebugMode() as traffic:
            result = resize(image)
            (gradient,) = torch.autograd.grad(result, image, sharded_upstream)
            with torch.no_grad():
                assert resize(image).shape == expected.shape
        assert traffic.get_total_counts() == 0
        assert result.placements == gradient.placements == (placement,)
        torch.testing.assert_close(result.full_tensor(), expected)
        torch.testing.assert_close(
            gradient.full_tensor(), torch.autograd.grad(expected, whole, upstream)[0]
        )


def check_split_planes_are_exchanged(mesh):
    for shape in [(2, 4, 8, 10), (2, 4, 8), (2, 4, 6, 4, 5)]:
        whole, resize = noise(shape), OTHER_RANKS.get(len(shape), RESIZES)[0]
        image = distribute_tensor(whole, mesh, [Shard(2)])
        with CommDebugMode() as traffic:
            result = resize(image)
        assert traffic.get_total_counts() > 0
        torch.testing.assert_close(result.full_tensor(), resize(whole))


def check_opencv_sees_all_channels(mesh):
    whole = noise((2, 4, 8, 10), torch.uint8)
    options = {"antialias": False, "match": "opencv"}
    result = tvr.resize(distribute_tensor(whole, mesh, [Shard(1)]), (4, 5), **options)
    assert torch.equal(result.full_tensor(), tvr.resize(whole, (4, 5), **options))


def check_compiled(mesh):
    whole = noise((2, 4, 8, 10))
    compiled = torch.compile(RESIZES[0], fullgraph=True, backend="aot_eager")
    result = compiled(distribute_tensor(whole, mesh, [Shard(1)]))
    assert result.placements == (Shard(1),)
    torch.testing.assert_close(result.full_tensor(), RESIZES[0](whole))


def work(rank, store):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    timeout = datetime.timedelta(minutes=2)
    dist.init_process_group("gloo", f"file://{store}", timeout, world_size=2, rank=rank)
    try:
        check_data_parallel(rank)
        mesh = init_device_mesh("cpu", (2,))
        for shape in [(4, 6, 8, 10), (3, 5, 8, 10)]:  # even and uneven shards
            for placement in [Shard(0), Shard(1), Replicate()]:
                check_shards_stay_put(mesh, shape, placement)
        check_shards_stay_put(mesh, (1, 3, 8, 10), Shard(0))  # one process holds nothing
        for shape in [(2, 4, 8), (2, 4, 3, 4, 5)]:
            check_shards_stay_put(mesh, shape, Shard(1))
        check_split_planes_are_exchanged(mesh)
        check_opencv_sees_all_channels(mesh)
        check_compiled(mesh)
        dist.barrier()
    finally:
        dist.destroy_process_group()


def test_data_parallel_and_dtensor(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # or each process would claim a GPU
    torch.multiprocessing.spawn(work, (tmp_path / "store",), nprocs=2)
