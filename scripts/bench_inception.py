"""Time PyTorch on the job of `tunereg features images`: photos in, Inception-v3 features out."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import load_file
lazy from numpy.typing import NDArray

SIDE = 299


def load_network(weights: Path) -> torch.nn.Module:
    """Return timm's Inception-v3 without its classifier, set up for fast inference."""
    network: torch.nn.Module = timm.create_model("inception_v3", num_classes=0)
    tensors = load_file(weights)
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    for parameter in network.parameters():
        if parameter.dim() > 1:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    return network.eval()


def list_photos(folder: Path, limit: int | None) -> list[Path]:
    """Return up to `limit` JPEG files, spread evenly over the class folders of `folder`."""
    photos = sorted(p for p in folder.glob("*/*") if p.suffix.lower() in {".jpg", ".jpeg"})
    if not photos:
        message = f"{folder} has no class folders with JPEG files"
        raise SystemExit(message)
    count = min(limit or len(photos), len(photos))
    return [photos[i * len(photos) // count] for i in range(count)]


def read_pixels(photo: Path) -> NDArray[np.uint8]:
    """Decode a photo and resize all of it to the network's input."""
    with Image.open(photo) as image:
        return np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def extract(network: torch.nn.Module, images: list[NDArray[np.uint8]]) -> NDArray[np.float32]:
    """Return the pooled features of a batch of images."""
    channels_last = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
    with torch.inference_mode():
        return np.asarray(network(channels_last.float() / 127.5 - 1))


def main() -> None:
    """Print the time that extraction takes, after loading and one batch of warm-up."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with one subfolder for each class")
    parser.add_argument("--weights", type=Path, required=True, help="the safetensors file")
    parser.add_argument("--limit", type=int, help="photos to use (default: all)")
    parser.add_argument("--threads", type=int, default=1, help="cores to use (default: 1)")
    parser.add_argument("--batch", type=int, default=4, help="photos in a batch (default: 4)")
    args = parser.parse_args()

    torch.set_num_threads(args.threads)
    photos = list_photos(args.photos, args.limit)
    network = load_network(args.weights)
    extract(network, [read_pixels(photo) for photo in photos[: args.batch]])

    wall, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(args.threads) as decoders:
        for first in range(0, len(photos), args.batch):
            extract(network, list(decoders.map(read_pixels, photos[first : first + args.batch])))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(
        f"PyTorch {torch.__version__}, {len(photos)} photos, threads {args.threads}: "
        f"{wall:.2f} s, {cpu:.2f} s of CPU, {1000 * cpu / len(photos):.1f} ms of CPU a photo"
    )


if __name__ == "__main__":
    main()
