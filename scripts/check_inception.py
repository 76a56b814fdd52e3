"""Check that `tunereg features images` and timm compute the same features from the same pixels.

Decoders and resizers differ, so both sides get lossless PNGs that need no resizing.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from bench_inception import extract, list_photos, load_network, read_pixels
from PIL import Image

TOLERANCE = 1e-3


def main() -> None:
    """Print the largest relative errors, and fail if one exceeds the tolerance."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with one subfolder for each class")
    parser.add_argument("--weights", type=Path, required=True, help="the safetensors file")
    parser.add_argument("--limit", type=int, default=30, help="photos to use (default: 30)")
    parser.add_argument("--tunereg", default="tunereg", help="the program (default: from PATH)")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        images, out = Path(temporary, "images"), Path(temporary, "out")
        for photo in list_photos(args.photos, args.limit):
            png = images / photo.parent.name / f"{photo.name}.png"
            png.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(read_pixels(photo)).save(png)
        command = ["features", "images", str(images), f"--weights={args.weights}", f"--out={out}"]
        # The user names the program, and no shell is involved.
        if status := subprocess.run([args.tunereg, *command], check=False).returncode:  # noqa: S603
            raise SystemExit(status)
        ours = np.load(out / "features.npy")
        network = load_network(args.weights)
        pngs = sorted(images.glob("*/*"), key=os.fsencode)
        theirs = np.concatenate([extract(network, [read_pixels(png)]) for png in pngs])

    if ours.shape != theirs.shape:
        message = f"tunereg's features have the shape {ours.shape}, and timm's {theirs.shape}"
        raise SystemExit(message)
    passed = True
    for name, order in ("Euclidean", 2), ("maximum", np.inf):
        errors = np.linalg.norm(ours - theirs, order, 1) / np.linalg.norm(theirs, order, 1)
        print(
            f"{name} norm: the largest relative error of {len(pngs)} photos is {errors.max():.1e}"
        )
        passed &= bool(errors.max() <= TOLERANCE)
    if not passed:
        message = f"the features differ by more than {TOLERANCE}"
        raise SystemExit(message)


if __name__ == "__main__":
    main()
