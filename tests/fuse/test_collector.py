"""The cycle collector rests while a fused processor runs transformers' code, and only then."""

import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fusing import photos

import tvresize_torch as tvr
from tvresize_torch._fuse.deferred import Deferred
from tvresize_torch._fuse.transformers import collector

transformers = pytest.importorskip("transformers")

SPLIT = {"size": {"longest_edge": 100}, "max_image_size": {"longest_edge": 32}}
BATCH = [[photo] for photo in photos(16, 0, least=55, most=150)]


@pytest.fixture
def fused():
    fused = tvr.fuse(transformers.Idefics3ImageProcessor(**SPLIT))
    fused(BATCH, return_tensors="pt")
    yield fused
    gc.enable()


def test_no_collection_meets_a_calls_images_and_none_is_left_for_one(fused):
    def count():
        return sum(type(each) is Deferred for each in gc.get_objects())

    gc.collect()
    before, met = count(), []
    gc.callbacks.append(lambda *_: met.append(count()))
    try:
        fused(BATCH, return_tensors="pt")
    finally:
        gc.callbacks.pop()
    assert set(met) <= {before} and count() == before
    assert gc.isenabled()


def test_it_is_on_after_an_exception(fused):
    with pytest.raises(ValueError):
        fused("no image")
    assert gc.isenabled()


def test_it_stays_off_if_the_program_turned_it_off(fused):
    gc.disable()
    fused(BATCH)
    assert not gc.isenabled()


def test_an_override_finds_it_on():
    class Own(transformers.Idefics3ImageProcessor):
        def split_images(self, *arguments, **options):
            result = super().split_images(*arguments, **options)
            found.append(gc.isenabled())
            return result

    found = []
    tvr.fuse(Own(**SPLIT))(BATCH[:2])
    assert found == [True, True]


def test_it_is_on_after_calls_in_several_threads(fused):
    with ThreadPoolExecutor(4) as pool:
        assert len([*pool.map(fused, [BATCH[:3]] * 24)]) == 24
    assert gc.isenabled()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_is_on_in_a_child_that_was_forked_during_another_threads_call():
    steps = threading.Barrier(2)

    def call():
        collector.pause()
        steps.wait()
        steps.wait()
        collector.resume()

    thread = threading.Thread(target=call)
    thread.start()
    steps.wait()
    if (child := os.fork()) == 0:
        os._exit(0 if gc.isenabled() else 1)
    was_on = gc.isenabled()
    steps.wait()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0 and not was_on
