"""The charts in docs/images/, drawn from the saved results."""

import math
from typing import Any

from .harness import results, tables
from .harness.results import OURS
from .workloads import correlations

# By the line that is added: a label, and the suite, table and row that hold its times.
PIPELINES = {
    "tvr.enable()": {
        "DeepLabV3, a training step, H100": ("gpu_training", "deeplab", "eager"),
        "3-D U-Net, a training step, H100": ("gpu_training", "unet", "contiguous"),
        "torchvision's resize, 256 photos, H100": ("gpu_enable", "calls", "v2, 256 photos in turn"),
    },
    "tvr.fuse(...)": {
        "ResNet-50's preset, 32 photos, one CPU thread": (
            "cpu_fuse",
            "transforms",
            "ResNet-50's preset",
        ),
        "ImageNet augmentation, 32 photos, one CPU thread": (
            "cpu_fuse",
            "transforms",
            "training, v2",
        ),
        "CLIP's processor, 8 photos, one CPU thread": ("cpu_fuse", "processors", "CLIP"),
        "Qwen2-VL's processor, 32 photos, H100": ("gpu_fuse", "processors", "Qwen2VL"),
    },
}

# By a table of the loader's suite: a title, each bar's contender, legend and colour, and each row's
# name and label.
LOADER = {
    "alone": (
        "A loader with 14 workers gives",
        [("original", "before", "0.7"), (OURS, 'after tvr.fuse(loader, "cuda")', "C0")],
        {
            "evaluation, 14 workers": "resize and centre crop",
            "crop and flip, 14 workers": "random crop and flip",
            "RandAugment and erasing, 14 workers": "RandAugment and erasing",
        },
    ),
    "model": (
        "ViT-S/16 takes in",
        [("no loader", "at most, with no loader", "C1"), (OURS, "from the fused loader", "C0")],
        {
            "ViT-S/16, training": "training",
            "ViT-S/16, inference": "inference",
            "the same, in batches of 512": "inference, batches of 512",
        },
    ),
}


def _loader(figure: Any) -> None:
    """Images a second before and after, on the same scale as what a model can take in."""
    saved = results.load("gpu_loader")
    panels = figure.subplots(len(LOADER), sharex=True)
    for panel, (table, (title, bars, labels)) in zip(panels, LOADER.items(), strict=True):
        rows = [saved.tables[table][name] for name in labels]
        for shift, (contender, legend, colour) in zip((-0.2, 0.2), bars, strict=True):
            rates = [row.extra[f"{contender}, images a second"] for row in rows]
            places = [place + shift for place in range(len(rows))]
            drawn = panel.barh(places, rates, 0.38, color=colour, label=legend)
            panel.bar_label(drawn, [f"{round(rate, -2):,.0f}" for rate in rates], padding=4)
        panel.set_yticks(range(len(rows)), labels.values())
        panel.set_title(title, loc="left", weight="bold", size="medium")
        panel.set(xticks=[], frame_on=False, xmargin=0.08)
        panel.tick_params(length=0)
        panel.invert_yaxis()
        # Beside the title, where no bar can reach it.
        panel.legend(loc="lower right", bbox_to_anchor=(1, 0.93), ncols=2, frameon=False)
    card = saved.machine.partition(",")[0]
    figure.suptitle(f"Images a second, from JPEG files to batches of 128 on an {card}")


def _milliseconds(suite: str, table: str, name: str) -> tuple[float, float]:
    """Before and after."""
    row = results.load(suite).tables[table][name]
    times = {contender: time / 1000 for contender, time in row.time.items() if time}
    after = times.pop(OURS)
    (before,) = times.values()
    return before, after


def _pipelines(figure: Any) -> None:
    """Whole pipelines, before and after one added line."""
    heights = [len(rows) for rows in PIPELINES.values()]
    panels = figure.subplots(len(PIPELINES), height_ratios=heights)
    for panel, (line, rows) in zip(panels, PIPELINES.items(), strict=True):
        labels = list(rows)
        times = [_milliseconds(*place) for place in rows.values()]
        grey = panel.barh(labels, 1, color="0.87", label="before")
        blue = panel.barh(labels, [after / before for before, after in times], label="after")
        panel.bar_label(grey, [f"{old:.1f} → {new:.1f} ms" for old, new in times], padding=6)
        panel.set_title(line, loc="left", family="monospace")
        panel.set(xlim=(0, 1.3), xticks=[], frame_on=False)
        panel.tick_params(length=0)
        panel.invert_yaxis()
    figure.legend(handles=[grey, blue], loc="outside upper right", ncols=2, frameon=False)


def _resize(figure: Any) -> None:
    table = results.load("gpu_resize").tables["images"]
    floors = {name: row.floor for name, row in table.items() if row.floor}
    panel = figure.subplots()
    for label, prefix, style in [
        ("tvresize-torch", OURS, "o"),
        ("CV-CUDA, best operator", "cvcuda", "s"),
        ("torchvision, compiled", "compiled", "^"),
        ("torchvision", "torchvision", "x"),
    ]:
        times = [
            [t for peer, t in table[name].time.items() if t and peer.startswith(prefix)]
            for name in floors
        ]
        ratios = [min(t, default=math.nan) / f for t, f in zip(times, floors.values(), strict=True)]
        panel.semilogx(ratios, list(floors), style, label=label, zorder=3 + (prefix == OURS))
    ticks = [1, 2, 4, 8, 16, 32, 64]
    panel.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    panel.minorticks_off()
    panel.invert_yaxis()
    panel.grid(color="0.9")
    panel.set_xlabel("GPU time, over the time that moving the bytes takes (lower is better)")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)


def _correlate(figure: Any) -> None:
    table = results.load("gpu_correlate").tables["sweep"]
    panels = figure.subplots(1, 3, sharey=True)
    for panel, (rank, shape) in zip(panels, correlations.SHAPES.items(), strict=True):
        cases = [case for case in correlations.SWEEP if case.rank == rank]
        sides, measured = [case.side for case in cases], [table[case.name] for case in cases]
        for contender in ("cuDNN", "naive", OURS):
            panel.loglog(sides, [row.time[contender] for row in measured], "o-", label=contender)
        panel.loglog(sides, [row.floor for row in measured], "k:", label="floor")
        panel.set_xticks(sides, map(str, sides))
        panel.minorticks_off()
        panel.set(title=" x ".join(f"{size:,}" for size in shape), xlabel="kernel side")
    panels[0].set_ylabel("microseconds")
    panels[0].legend(frameon=False)


def draw_all() -> None:
    from matplotlib.figure import Figure  # only this needs it

    for name, draw, inches, dpi in [
        ("loader", _loader, (9.5, 3.9), 100),
        ("pipelines", _pipelines, (9, 3.1), 100),
        ("resize", _resize, (9, 5.2), 100),
        ("correlate", _correlate, (10, 3.4), 110),
    ]:
        figure = Figure(figsize=inches, layout="constrained")
        draw(figure)
        figure.savefig(tables.PAGE.parent / "images" / f"{name}.png", dpi=dpi)
