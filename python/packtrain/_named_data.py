"""The data sets that --dataset_name and --task_name name, through the package `datasets`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from ._classes import classes_of
from ._command import FILE_FLAGS, Command
from ._copies import Copies, Table, readable_columns, stamp
from ._errors import Error, InputError, RunError
from ._packages import reason, require
from ._tables import Row, dataset_rows

GLUE = "nyu-mll/glue"
USUAL_SPLITS = {
    "train": ("train",),
    "validation": ("validation", "valid", "val", "dev", "validation_matched"),
    "test": ("test", "test_matched"),
}
LIMITS = {
    "train": "max_train_samples",
    "validation": "max_eval_samples",
    "test": "max_predict_samples",
}
FLAGS = ("dataset_name", "dataset_config_name", "remove_splits", "streaming")


def load_named_data(command: Command, copies: Copies, evaluates_if_able: bool) -> dict[str, Any]:
    """Sets the flags of the files. Returns what else the library is to know."""
    data = NamedData(command, copies)
    chosen = _choose_splits(command, data, evaluates_if_able)
    for split in chosen:  # the training's rows depend on which others there are
        command.flags[FILE_FLAGS[split]] = chosen[split]
    trained, validation = chosen.get("train"), chosen.get("validation")
    if trained and validation and (shared := data.count_shared(trained, validation)):
        command.warn(
            f"{shared} rows of {data.name}[{validation}] are also trained on, so the scores will "
            "be too good; give a --train_split_name without them"
        )
    other: dict[str, str] = {}
    for split, name in chosen.items():
        command.flags[FILE_FLAGS[split]] = data.copy(name, split)
        if command.glue_task and command.name == "run" and name == f"{split}_matched":
            other[FILE_FLAGS[split]] = data.copy(f"{split}_mismatched", split)
    command.unset(*FLAGS, *(f"{split}_split_name" for split in chosen))
    where = {"folder": f"{command.glue_task}-mm", "suffix": "_mm"}  # as run_glue.py calls them
    return {"other_splits": other | where} if other else {}


def _choose_splits(command: Command, data: "NamedData", evaluates_if_able: bool) -> dict[str, str]:
    """The data set's name for each split that the command needs and has no file for."""
    flags = command.flags
    named = [split for split in FILE_FLAGS if f"{split}_split_name" in flags]
    if command.name == "inspect":
        split = named[0] if named else "train"
        return {split: data.require(split)}
    in_training = flags.get("eval_strategy", "no") != "no" or flags.get("eval_on_start")
    if command.names_actions:
        trains, predicts = flags.get("do_train"), flags.get("do_predict")
        evaluates = flags.get("do_eval") or in_training
        if evaluates_if_able and trains and "do_eval" not in flags and data.find("validation"):
            evaluates = flags["do_eval"] = True
    else:
        trains = "do_train" not in flags and (data.find("train") or not named)
        evaluates = "do_eval" not in flags or in_training
        predicts = "do_predict" not in flags and "test" in named
    chosen = {}
    validation = None if command.has_folds and trains else data.find("validation")
    if evaluates and not flags.get("validation_file") and not (command.has_folds and trains):
        if not validation and command.script == "run_classification.py" and data.find("test"):
            validation = data.find("test")
            command.warn(f"{data.name} has no validation split, so its test split is evaluated")
        if validation:
            chosen["validation"] = validation
        elif data.find("train") or flags.get("train_file"):
            trains = trains or command.names_actions  # to hold out from
            command.note(
                f"{data.name} has no validation split, only {data.listed}; any evaluation holds "
                "out training rows, unless --validation_split_name names a split"
            )
        elif command.names_actions:
            data.require("validation")
    elif validation and not flags.get("validation_file"):
        flags.setdefault("validation_split_percentage", 0)  # as in the scripts, all rows train
    for split, is_wanted in (("train", trains), ("test", predicts)):
        if is_wanted and not flags.get(FILE_FLAGS[split]):
            chosen[split] = data.require(split)
    for split, flag in FILE_FLAGS.items():
        if flag in command.given and data.find(split):
            command.note(f"--{flag} takes the place of the {split} split of {data.name}")
    return {split: chosen[split] for split in FILE_FLAGS if split in chosen}


class NamedData:
    def __init__(self, command: Command, copies: Copies) -> None:
        flags = command.flags
        self._command = command
        self._copies = copies
        self._path = os.path.expanduser(flags.get("dataset_name") or GLUE)
        self._config = flags.get("dataset_config_name") or command.glue_task
        self._is_stream = bool(flags.get("streaming"))
        self.name = "/".join(filter(None, (self._path.rstrip("/"), self._config)))
        flag = "--task_name" if command.glue_task else "--dataset_name"
        self._datasets = require("datasets", flag)
        self._splits = self._open()
        for name in command.items("remove_splits"):
            if self._splits.pop(name, None) is None:
                raise InputError(f'--remove_splits has "{name}", but {self.name} has {self.listed}')

    @property
    def listed(self) -> str:
        return ", ".join(self._splits) or "no split"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        except Exception as error:
            is_outside = isinstance(error, OSError) and not isinstance(error, FileNotFoundError)
            kind = RunError if is_outside or "httpx" in type(error).__module__ else InputError
            raise kind(f"cannot load {self.name}: {reason(error, self._command.token)}") from None

    def _cache(self) -> str | None:
        """`datasets` would not notice that a file of a folder has changed."""
        root: str | None = self._command.flags.get("cache_dir")
        if not os.path.isdir(self._path):
            return root
        builder = self._datasets.load_dataset_builder(self._path, self._config, cache_dir=root)
        files = chain(*builder.config.data_files.values())
        stamps = [stamp(file) for file in files if os.path.isfile(file)]
        return self._copies.folder_for(self.name, stamps)

    def _load(self) -> Any:
        with self._reading():
            return self._datasets.load_dataset(
                self._path,
                self._config,
                cache_dir=self._cache(),
                token=self._command.token,
                streaming=self._is_stream,
            )

    def _open(self) -> dict[str, Any]:
        if os.path.isfile(self._path):
            raise InputError(f"--dataset_name {self._path} is a file; give it as --train_file")
        marks = ("dataset_dict.json", "state.json")  # of save_to_disk
        if not any(os.path.isfile(os.path.join(self._path, mark)) for mark in marks):
            return {str(name): split for name, split in self._load().items()}
        self._is_stream = False
        with self._reading():
            saved = self._datasets.load_from_disk(self._path)
        return dict(saved) if isinstance(saved, dict) else {"train": saved}

    def find(self, split: str) -> str | None:
        flag = f"{split}_split_name"
        name: str | None = self._command.given.get(flag)
        if name is None or FILE_FLAGS[split] in self._command.files:  # there it names a sheet
            return next((usual for usual in USUAL_SPLITS[split] if usual in self._splits), None)
        if any(part.partition("[")[0].strip() not in self._splits for part in name.split("+")):
            raise InputError(f'--{flag} is "{name}", but {self.name} has {self.listed}')
        if name not in self._splits and self._is_stream:
            raise InputError(
                f'--{flag} is "{name}", but --streaming takes only whole splits; for the first '
                f"rows, give --{LIMITS[split]}"
            )
        return name

    def _parts(self, name: str) -> list[tuple[str, range]]:
        """The rows of a name such as train[:10%]+dev."""
        sizes = {split: len(data) for split, data in self._splits.items()}
        if name in sizes:
            return [(name, range(sizes[name]))]
        with self._reading():
            parts = self._datasets.ReadInstruction.from_spec(name).to_absolute(sizes)
        return [(part.splitname, range(part.from_, part.to)) for part in parts]

    def count_shared(self, first: str, second: str) -> int:
        if self._is_stream:
            return 0
        return sum(
            len(range(max(rows.start, others.start), min(rows.stop, others.stop)))
            for split, rows in self._parts(first)
            for other, others in self._parts(second)
            if split == other
        )

    def _select(self, name: str) -> Any:
        if name in self._splits:
            return self._splits[name]
        with self._reading():
            parts = [self._splits[split].select(rows or []) for split, rows in self._parts(name)]
            return self._datasets.concatenate_datasets(parts)

    def require(self, split: str) -> str:
        name = self.find(split)
        if name is None:
            raise InputError(
                f"{self.name} has no {split} split, only {self.listed}; choose one with "
                f"--{split}_split_name"
            )
        return name

    def copy(self, name: str, split: str) -> str:
        command, data, shown = self._command, self._select(name), f"{self.name}[{name}]"
        columns = None
        if data.features:
            columns = readable_columns(command, shown, data.features.arrow_schema)
            if self.name.split("/")[-2:] == ["glue", "stsb"] and name.startswith("test"):
                columns = [column for column in columns if column != "label"]  # all scores are -1
        limit = command.flags.get(LIMITS[split]) if self._is_stream else None
        if limit:
            command.note(f"--streaming takes the first {limit} rows of {shown}")
        elif self._is_stream:
            command.warn(
                f"--streaming copies all of {shown} to disk before the run starts; to take only "
                f"its first rows, give --{LIMITS[split]}"
            )

        def rows() -> Iterator[Row]:
            with self._reading():
                selected = data if columns is None else data.select_columns(columns)
                yield from dataset_rows(selected)

        files = [] if self._is_stream else [stamp(file["filename"]) for file in data.cache_files]
        count = 0 if self._is_stream else len(data)
        identity = files or os.path.abspath(self._path)  # a run elsewhere may use the same name
        table = Table(shown, rows, identity, count, classes_of(data), is_stream=not files)
        return self._copies.add_table(table, split, limit)
