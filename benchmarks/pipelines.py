"""The README's chart: whole pipelines before and after one line, from the saved results."""

from . import report
from .measure import OURS

# By the line that is added: a label, and the suite and row that hold its times.
PIPELINES = {
    "tvr.enable()": [
        ("DeepLabV3, a training step, H100", "gpu_enable_training", "eager"),
        ("3-D U-Net, a training step, H100", "gpu_ranks_training", "contiguous"),
        ("torchvision's resize, 256 photos, H100", "gpu_enable", "v2, 256 photos in turn"),
    ],
    "tvr.fuse(...)": [
        ("ResNet-50's preset, 32 photos, one CPU thread", "cpu_fuse", "ResNet-50's preset"),
        ("ImageNet augmentation, 32 photos, one CPU thread", "cpu_fuse", "training, v2"),
        ("CLIP's processor, 8 photos, one CPU thread", "cpu_fuse_processors", "CLIP"),
        ("Qwen2-VL's processor, 32 photos, H100", "gpu_fuse", "Qwen2VL"),
    ],
}


def milliseconds(suite: str, name: str) -> tuple[float, float]:
    """Before and after."""
    (row,) = (row for row in report.load(report.RESULTS / f"{suite}.json")[1] if row.name == name)
    times = {contender: time / 1000 for contender, time in row.time.items() if time}
    after = times.pop(OURS)
    (before,) = times.values()
    return before, after


def plot() -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.1), layout="constrained")
    heights = [len(rows) for rows in PIPELINES.values()]
    panels = figure.subplots(len(PIPELINES), height_ratios=heights)
    for panel, (line, rows) in zip(panels, PIPELINES.items(), strict=True):
        labels = [label for label, *_ in rows]
        times = [milliseconds(suite, name) for _, suite, name in rows]
        grey = panel.barh(labels, 1, color="0.87", label="before")
        blue = panel.barh(labels, [after / before for before, after in times], label="after")
        panel.bar_label(grey, [f"{old:.1f} → {new:.1f} ms" for old, new in times], padding=6)
        panel.set_title(line, loc="left", family="monospace")
        panel.set(xlim=(0, 1.3), xticks=[], frame_on=False)
        panel.tick_params(length=0)
        panel.invert_yaxis()
    figure.legend(handles=[grey, blue], loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(report.DOCS / "pipelines.png", dpi=100)
