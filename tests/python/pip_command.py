"""The `packtrain` command as pip lays it out, and stand-ins for the hub's data sets."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet
from python_samples import BERT, QUICK, TEXTS

ROOT = Path(__file__).resolve().parents[2]
TRAINING = ["--model_name_or_path", BERT, *(f"--{name}={value}" for name, value in QUICK.items())]
LABELLED = {"text": TEXTS, "label": [1, 0] * 4}


class PipCommand:
    """Runs in `folder`, where relative names lead."""

    def __init__(self, program, packages, folder):
        self.folder = folder
        self._packages = packages
        if not (packages / "packtrain").exists():
            shutil.copytree(ROOT / "python/packtrain", packages / "packtrain")
            (packages / "packtrain/bin").mkdir()
            (packages / "packtrain/bin/packtrain").symlink_to(program)

    def start(self, *arguments, **variables):
        # Without bytecode, each start would compile `datasets` and pandas again.
        own = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{self._packages}-bytecode"}
        return subprocess.Popen(
            [sys.executable, "-m", "packtrain", *map(str, arguments)],
            env=os.environ | own | {"PYTHONPATH": str(self._packages)} | variables,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def __call__(self, *arguments, status=0, **variables):
        with self.start(*arguments, **variables) as process:
            stdout, stderr = process.communicate(timeout=600)
        assert process.returncode == status, stderr
        assert "packtrain/rows" not in stderr and "Traceback" not in stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def inspect(self, *arguments):
        run = self("inspect", *arguments)
        return [json.loads(line) for line in run.stdout.splitlines()], run.stderr


def write_parquet(path, columns, **classes):
    """With the names of classes for some columns, where `datasets` would put them."""
    features = {}
    for column, names in classes.items():
        label = {"_type": "ClassLabel", "names": names}
        is_list = isinstance(columns[column][0], list)
        features[column] = {"_type": "List", "feature": label} if is_list else label
    about = {"huggingface": json.dumps({"info": {"features": features}})} if classes else None
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=about), path)
    return path


def write_data_set(folder, splits, config="default", **classes):
    """As the hub stores one: Parquet files, which the card assigns to splits."""
    for split, columns in splits.items():
        write_parquet(folder / config / f"{split}.parquet", columns, **classes)
    files = [{"split": split, "path": f"{config}/{split}.parquet"} for split in splits]
    configs = json.dumps([{"config_name": config, "data_files": files}])
    (folder / "README.md").write_text(f"---\nconfigs: {configs}\n---\n")
    return folder
