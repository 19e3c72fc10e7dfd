"""What the command lines of the benchmarks share."""

import argparse
import importlib.util
import os
import sys
from pathlib import Path

from jobs import Dataset
from sides import PACKTRAIN

REQUIREMENTS = {"transformers": "peer.txt", "peft": "peer.txt", "torch_xla": "peer-tpu.txt"}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
    return int(text)


def common_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add(
        "--data",
        type=Path,
        default=os.environ.get("PACKTRAIN_DATA") or None,
        help="the folder of data sets (default: $PACKTRAIN_DATA)",
    )
    add("--repeats", type=positive, help="runs of each side; the table holds medians")
    return parser


def require_parts(data: Path | None, datasets: list[Dataset], packages: list[str]) -> None:
    folder = data or "--data or $PACKTRAIN_DATA"
    missing = [
        f"{file} under {folder}: get it from {dataset.source}"
        for dataset in datasets
        for file in dataset.files
        if not (data and (data / file).is_file())
    ]
    if not PACKTRAIN.is_file():
        missing.append(f"{PACKTRAIN}: run `make`, or set PACKTRAIN")
    missing += [
        f"{package}: pip install -r requirements/{REQUIREMENTS[package]}"
        for package in packages
        if not importlib.util.find_spec(package)
    ]
    if missing:
        print("The benchmark needs:", *missing, sep="\n  ", file=sys.stderr)
        sys.exit(2)
