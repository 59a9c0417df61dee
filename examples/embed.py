"""From a folder of photos to a file of embeddings. On a GPU, the photos are decoded there too.

Needs `pip install timm`, which downloads the model from Hugging Face on first use.
"""

import argparse
from pathlib import Path

import torch
from PIL import Image

import tvresize_torch as tvr

from . import PHOTO

BATCH = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=PHOTO.parent)
    parser.add_argument("--output", type=Path, default=Path("embeddings.pt"))
    args = parser.parse_args()
    suffixes = {
        suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN
    }
    paths = sorted(
        p for p in args.folder.rglob("*") if p.suffix.lower() in suffixes and p.is_file()
    )
    if not paths:
        parser.error(f"{args.folder} holds no image files")
    try:
        import timm
    except ModuleNotFoundError:
        parser.error("this example needs timm: pip install timm")

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    model, fused = model.eval().to(device), tvr.fuse(transform, device)
    try:
        with torch.inference_mode():
            rows = [model(fused.batch(paths[i : i + BATCH])) for i in range(0, len(paths), BATCH)]
    except OSError as error:
        parser.error(" ".join([str(error), *getattr(error, "__notes__", [])]))

    torch.save({"paths": [*map(str, paths)], "embeddings": torch.cat(rows).cpu()}, args.output)
    print(f"{len(paths)} embeddings are in {args.output}")
    print(tvr.decode.calls)  # type: ignore[attr-defined]


if __name__ == "__main__":
    main()
