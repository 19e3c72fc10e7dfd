"""Writes tests/fixtures/store: weight files from safetensors and torch.save, and their values."""

import json
import zipfile
from collections import OrderedDict
from fractions import Fraction
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from huggingface_hub import save_torch_state_dict

FOLDER = Path(__file__).parent.parent / "fixtures" / "store"


def make_tensors() -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    tensors = {
        "scalar": torch.tensor(0.25),
        "empty": torch.zeros(0, 3),
        "position_ids": torch.arange(4).reshape(1, 4),
    }
    for name in ("float32", "float16", "bfloat16"):
        dtype = getattr(torch, name)
        limits = torch.finfo(dtype)
        edges = [0.0, -0.0, limits.max, limits.min, limits.tiny, limits.tiny * limits.eps]
        tensors[f"{name}.edges"] = torch.tensor(edges, dtype=dtype)
        tensors[f"{name}.weight"] = torch.randn(3, 5).to(dtype)
    return tensors


def describe(tensor: torch.Tensor) -> dict[str, list[int] | list[float] | None]:
    values = tensor.double().flatten().tolist() if tensor.is_floating_point() else None
    return {"shape": list(tensor.shape), "values": values}


def make_state() -> dict[str, torch.Tensor]:
    """A module's state dict, which has _metadata, with each kind of view added."""
    torch.manual_seed(1)
    state: dict[str, Any] = torch.nn.Sequential(torch.nn.Linear(2, 3)).state_dict()
    block = torch.randn(24)
    state.update(make_tensors())
    state["tied"] = state["0.weight"]
    state["offset"] = block[5:11].view(2, 3)
    state["transposed"] = block[:12].view(3, 4).t()
    state["permuted"] = block[2:14].view(2, 3, 1, 2).permute(3, 0, 2, 1)
    state["sliced"] = block.bfloat16().view(4, 6)[1:, 1::2]
    state["expanded"] = block.half()[3:6].expand(2, 3)
    state["parameter"] = torch.nn.Parameter(torch.randn(2, 2))
    state["marked"] = torch.nn.Parameter(torch.randn(2))
    state["marked"].is_marked = True
    return state


class ListedDict(OrderedDict[str, Any]):
    """Pickles as an OrderedDict did in Python 2, with its content as a list of pairs."""

    def __reduce__(self) -> tuple[Any, ...]:
        return OrderedDict, ([list(pair) for pair in self.items()],), {"_metadata": {}}


def bin_path(name: str) -> Path:
    folder = FOLDER / "torch" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder / "pytorch_model.bin"


def repack(source: Path, target: Path, compression: int = zipfile.ZIP_STORED) -> None:
    """Writes every size and offset in its zip64 form, which torch.save uses only past 4 GiB."""
    with (
        mock.patch("zipfile.ZIP64_LIMIT", 0),
        zipfile.ZipFile(source) as old,
        zipfile.ZipFile(target, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), compression)


def write_torch_files() -> None:
    state = make_state()
    legacy = {"_use_new_zipfile_serialization": False}
    torch.save(state, bin_path("zip"))
    torch.save(state, bin_path("legacy"), **legacy)
    torch.save({**state, "step": -7, "rate": 0.5}, bin_path("protocol4"), pickle_protocol=4)
    torch.save(ListedDict(state), bin_path("pairs"), **legacy)
    repack(bin_path("zip"), bin_path("zip64"))
    assert torch.load(bin_path("zip64")).keys() == state.keys()
    shards = bin_path("sharded").parent
    options = {"safe_serialization": False, "force_contiguous": False, "max_shard_size": 250}
    save_torch_state_dict(state, shards, **options)
    write_expected(state, FOLDER / "torch" / "tensors.json")

    small = {"weight": torch.ones(2)}
    torch.save({**small, "ratio": Fraction(1, 3)}, bin_path("object"))
    torch.save({**small, "ratio": Fraction(1, 3)}, bin_path("legacy-object"), **legacy)
    torch.save({"model": small}, bin_path("nested"))
    torch.save({"weight": torch._neg_view(torch.ones(2))}, bin_path("negated"))
    repack(bin_path("nested"), bin_path("compressed"), zipfile.ZIP_DEFLATED)


def write_expected(tensors: dict[str, torch.Tensor], path: Path) -> None:
    expected = {name: describe(tensor) for name, tensor in tensors.items()}
    path.write_text(json.dumps(expected) + "\n")


def main() -> None:
    tensors = make_tensors()
    for name, shard_bytes in (("single", 10_000), ("sharded", 100)):
        (FOLDER / name).mkdir(parents=True, exist_ok=True)
        save_torch_state_dict(tensors, FOLDER / name, max_shard_size=shard_bytes)
    write_expected(tensors, FOLDER / "tensors.json")
    write_torch_files()


if __name__ == "__main__":
    main()
