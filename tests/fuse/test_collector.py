"""The cycle collector waits longer while a fused processor runs, and only then."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
from fusing import photos

import tvresize_torch as tvr
from tvresize_torch._fuse.deferred import Deferred
from tvresize_torch._fuse.transformers import collector

transformers = pytest.importorskip("transformers")

SPLIT = {"size": {"longest_edge": 100}, "max_image_size": {"longest_edge": 32}}
BATCH = [[photo] for photo in photos(16, 0, least=55, most=150)]
USUAL = 600, 9, 0


@pytest.fixture(autouse=True)
def usual():
    before = gc.get_threshold()
    gc.set_threshold(*USUAL)
    yield
    gc.set_threshold(*before)


@pytest.fixture
def fused():
    fused = tvr.fuse(transformers.Idefics3ImageProcessor(**SPLIT))
    fused(BATCH, return_tensors="pt")
    return fused


def with_override(action):
    class Own(transformers.Idefics3ImageProcessor):
        def split_images(self, *arguments, **options):
            action()
            return super().split_images(*arguments, **options)

    return tvr.fuse(Own(**SPLIT))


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
    assert gc.get_threshold() == USUAL


def test_a_call_that_raises(fused):
    with pytest.raises(ValueError):
        fused("no image")
    assert gc.get_threshold() == USUAL


def test_calls_in_several_threads(fused):
    with ThreadPoolExecutor(4) as pool:
        assert len([*pool.map(fused, [BATCH[:3]] * 24)]) == 24
    assert gc.get_threshold() == USUAL


def test_a_call_after_one_whose_clean_up_was_interrupted(fused):
    collector.relax()
    fused(BATCH[:1])
    assert gc.get_threshold() == USUAL


@pytest.mark.parametrize("own", [0, 500_000])
def test_a_program_that_collects_even_less_keeps_its_threshold(own):
    gc.set_threshold(own)
    found = []
    with_override(lambda: found.append(gc.get_threshold()[0]))(BATCH[:1])
    assert found == [own] == [gc.get_threshold()[0]]


def test_a_threshold_that_is_set_during_a_call_stays():
    with_override(lambda: gc.set_threshold(900))(BATCH[:1])
    assert gc.get_threshold()[0] == 900
