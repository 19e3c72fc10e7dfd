"""Writes tests/fixtures/store: weight files made by the safetensors package, and their values."""

import json
from pathlib import Path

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


def main() -> None:
    tensors = make_tensors()
    for name, shard_bytes in (("single", 10_000), ("sharded", 100)):
        (FOLDER / name).mkdir(parents=True, exist_ok=True)
        save_torch_state_dict(tensors, FOLDER / name, max_shard_size=shard_bytes)
    expected = {name: describe(tensor) for name, tensor in tensors.items()}
    (FOLDER / "tensors.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
