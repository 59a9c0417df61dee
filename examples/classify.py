"""From JPEG files to a pretrained classifier, with `preprocess` and with torchvision's transforms.

Needs `pip install timm`, which downloads the model from Hugging Face on first use.
"""

import argparse
from pathlib import Path

import torch
from torchvision.io import ImageReadMode, decode_jpeg, read_file
from torchvision.transforms import InterpolationMode, v2

import tvresize_torch as tvr

from . import PHOTO


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[PHOTO], help="JPEG files")
    files = parser.parse_args().files
    try:
        import timm
    except ModuleNotFoundError:
        parser.error("this example needs timm: pip install timm")
    device = "cuda" if torch.cuda.is_available() and tvr.capi.cuda_architectures() else "cpu"
    images = []
    for file in files:
        try:
            images.append(decode_jpeg(read_file(str(file)), ImageReadMode.RGB, device=device))
        except RuntimeError as error:
            parser.error(f"cannot decode {file}: {error}")

    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval().to(device)
    recipe = timm.data.resolve_model_data_config(model)
    crop, mean, std = recipe["input_size"][-1], recipe["mean"], recipe["std"]
    size, mode = int(crop / recipe["crop_pct"]), InterpolationMode(recipe["interpolation"])

    ours = tvr.preprocess(images, size, interpolation=mode, center_crop=crop, mean=mean, std=std)
    steps = v2.Compose(
        [
            v2.Resize(size, mode),
            v2.CenterCrop(crop),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(mean, std),
        ]
    )
    theirs = torch.stack([steps(image) for image in images])

    with torch.inference_mode():
        our_odds, their_odds = (model(batch).softmax(1) for batch in (ours, theirs))
    names = timm.data.ImageNetInfo()
    for file, *both in zip(files, our_odds, their_odds, strict=True):
        guesses = [f"{names.index_to_description(int(p.argmax()))} ({p.max():.1%})" for p in both]
        print(f"{file.name}: {guesses[0]}; with torchvision: {guesses[1]}")
    agreed = int((our_odds.argmax(1) == their_odds.argmax(1)).sum())
    print(f"same top class for {agreed} of {len(files)} on {device}", end="; ")
    print(f"probabilities differ by at most {(our_odds - their_odds).abs().max():.2%}")


if __name__ == "__main__":
    main()
