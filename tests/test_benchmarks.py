"""The benchmarks' harness, saved results and page. Nothing here asserts a time."""

import itertools
import json
import math
import sys
from functools import partial
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F

from benchmarks import __main__ as command
from benchmarks.harness import ban, compare, probe, results, suites, switched, tables
from benchmarks.harness.results import OURS, Results, Row
from benchmarks.harness.trial import Trial


@pytest.mark.parametrize("suite", suites.NAMES)
def test_a_suite_imports_and_can_measure_its_saved_rows_again(suite):
    declared, saved = suites.tables_of(suite), results.load(suite).tables
    assert saved
    for table, rows in saved.items():
        assert set(rows) == set(declared[table])


def test_every_saved_file_is_a_suites():
    assert set(results.SAVED.rglob("*.json")) == set(map(results.path_of, suites.NAMES))


@pytest.mark.parametrize("path", tables.PAGES, ids=lambda path: path.name)
def test_the_page_shows_the_saved_results(path):
    page = path.read_text()
    assert tables.filled(page) == page, "run `python -m benchmarks --docs`"
    assert tables.filled(page.replace("**mean**", "stale")) == page
    assert "-->-<!--" not in page, "a mean names a column that its table lacks"


def test_a_run_saves_the_rows_that_were_asked_for(tmp_path, monkeypatch):
    arguments = ["cpu_call", "--only", "^resize, uint8", "--results", str(tmp_path)]
    monkeypatch.setattr(sys, "argv", ["benchmarks", *arguments])
    command.main()
    ((name, row),) = results.load("cpu_call", tmp_path).tables["tiny"].items()
    assert (name, list(row.time)) == ("resize, uint8", [OURS, "torchvision"])


def test_a_failing_suite_is_named_and_the_next_still_runs(tmp_path, monkeypatch):
    monkeypatch.setitem(suites.tables_of("cpu_ranks"), "usual", {"resize, uint8": lambda: 1 / 0})
    with pytest.raises(SystemExit, match=r"failed: cpu_ranks$"):
        command.run(["cpu_ranks", "cpu_call"], "^resize, uint8", tmp_path)
    assert [path.name for path in tmp_path.rglob("*.json")] == ["call.json"]


def test_saving_keeps_what_was_loaded(tmp_path):
    results.save(results.load("gpu_resize"), "gpu_resize", tmp_path)
    copy, original = (results.path_of("gpu_resize", at) for at in (tmp_path, results.SAVED))
    assert json.loads(copy.read_text()) == json.loads(original.read_text())


def test_comparing_shows_our_own_times_that_grew_by_more_than_5_percent(tmp_path, capsys):
    old = {name: Row({OURS: 100, "torch": 100}, wall={OURS: 100}) for name in "abcd"}
    new = {
        "a": Row({OURS: 104, "torch": 200}, wall={OURS: 50}),
        "b": Row({OURS: 106, "torch": 100}, wall={OURS: 100}),
        "c": Row({OURS: 100, "torch": 100}, wall={OURS: 120}),
    }
    for folder, rows in [("old", old), ("new", new)]:
        results.save(Results("a card", {"images": rows}), "gpu_resize", tmp_path / folder)
    assert compare.report(tmp_path / "old", tmp_path / "new") == 2
    worst, next_worst, summary = capsys.readouterr().out.splitlines()
    assert worst == " +20% gpu_resize, images: c [ours, wall]: 100.0 -> 120.0 us"
    assert next_worst == "  +6% gpu_resize, images: b [ours]: 100.0 -> 106.0 us"
    assert summary.startswith("2 of 6 times are more than 5% slower. 2 are only in")
    with pytest.raises(SystemExit, match="no row in common"):
        compare.report(tmp_path / "old", tmp_path / "missing")


@pytest.mark.parametrize(
    ("costs", "verdict"),
    [
        ([(0.14, 0.0), (-0.2, 0.14)], "can go"),
        ([(0.0, 0.0), (0.16, 0.0)], "stays"),
        ([(0.0, 0.16)], "stays"),
        ([(0.0, 0.0), None], "stays"),
    ],
)
def test_a_family_stays_if_one_row_needs_it(costs, verdict):
    assert ban.verdict(costs).startswith(verdict)


def test_a_ban_is_timed_only_where_it_changes_the_kernels(monkeypatch, capsys):
    """On a made-up GPU, where one row can do without "quick", one cannot, and one never runs it."""
    gpu = SimpleNamespace(rule=None, ran="")
    gpu.probe_begin, gpu.probe_ran = partial(setattr, gpu, "rule"), lambda: gpu.ran

    def call(usual, instead):
        gpu.ran = instead if gpu.rule == "-quick" else usual
        if gpu.ran is None:
            raise RuntimeError("no kernel")
        return {"quick": (10, 20), "slow": (12, 21)}[gpu.ran]

    kernels = {"a": ("quick", "slow"), "b": ("quick", None), "c": ("slow", "slow")}
    rows = {name: partial(Trial, {OURS: partial(call, *pair)}) for name, pair in kernels.items()}
    monkeypatch.setattr(probe, "_C", gpu)
    monkeypatch.setattr(ban.gpu, "gpu_and_wall_time", lambda call: call())
    monkeypatch.setattr(suites, "tables_of", lambda suite: {"rows": rows})
    with pytest.raises(SystemExit, match="banning misspelt changed none"):
        ban.report(["gpu_made_up"], None, ["quick", "misspelt"])
    a, b, _, summary = capsys.readouterr().out.splitlines()
    assert a.endswith("GPU 10.0 -> 12.0 us (+20%), wall 20.0 -> 21.0 us (+5%); quick -> slow")
    assert b == "gpu_made_up, rows: b [ours] -quick: raised: no kernel"
    assert summary.startswith("quick stays: ran on 2 rows; its ban costs at most +20% on the GPU")


def test_each_side_of_the_switch_runs_the_code_that_it_should():
    original, enabled = F.interpolate.__code__, []

    def call():
        enabled.append(F.interpolate.__code__ is not original)
        F.interpolate(torch.zeros(1, 1, 2, 2), 4)

    trial = switched.trial(call, seconds=0)
    row = trial.timer(trial.calls)
    assert (list(row.time), row.note) == ([OURS, "without"], "passed on")
    # The look at the kernels and the choice of a burst's length, then on-off, off-on and on-off.
    assert [on for on, _ in itertools.groupby(enabled)] == [True, False, True, False, True, False]
    assert F.interpolate.__code__ is original


def test_a_paired_trial_cancels_the_drift_of_the_host(monkeypatch):
    original, slowness, clock = F.interpolate.__code__, itertools.count(), [0.0]

    def call():
        clock[0] += 1.1 ** next(slowness) * (1 if F.interpolate.__code__ is original else 0.5)

    monkeypatch.setattr(switched, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    # The time is up during the fourth turn, so that each side has gone first twice.
    trial = switched.paired_trial(call, seconds=10, wait=lambda: None)
    row = trial.timer(trial.calls)
    assert row.time["without"] / row.time[OURS] == pytest.approx(2)
    assert row.extra == {"standard error, %": pytest.approx(100 * math.log(1.1) / math.sqrt(3))}
