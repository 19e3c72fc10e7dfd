"""From keywords to the library's flags, and from its messages back. Its option table is the only
list of them."""

import dataclasses
import functools
import json
import os
import re
import shlex
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from . import _trainer
from ._cells import plain
from ._child import Request, perform, refusals
from ._errors import InputError, refusal
from ._tasks import tasks

# Trainer leaves these to the script, and fills some in by itself.
SCRIPT_FIELDS = ("do_train", "do_eval", "do_predict")

# What to do without the arguments of Trainer and of from_pretrained, whose nearest flags mislead.
ADVICE = {
    ("model", "model_init"): "give a folder or a hub name as model_name_or_path",
    ("problem_type",): "the labels decide it, or do_regression",
    ("optimizers", "optimizer_cls_and_kwargs"): "use optim, optim_args and lr_scheduler_type",
    ("compute_loss_func",): "class_weights and label_smoothing_factor change the loss",
    ("preprocess_logits_for_metrics",): "compute_metrics gets the ids of predicted tokens",
    ("lr",): "did you mean learning_rate?",
}
WANDB_UNCLEAR = (
    'nothing is sent to wandb, as report_to in args may stand for "all"; to log there, pass the '
    'keyword report_to="wandb"'
)
READINGS = "To say what you mean, add "  # in an error, before the flags for each reading
COMMANDS = {"predict": "load", "plan": "plan"}


@functools.cache
def table() -> dict[str, dict[str, Any]]:
    """Each option under its name and its old spellings."""
    rows = perform(Request("options"))
    return {name: row for row in rows for name in (row["name"], *row.get("aliases", ()))}


def defaults() -> dict[str, object]:
    """Each option's default as a Python value, or None."""
    return {name: _default(row) for name, row in table().items() if name == row["name"]}


def _default(row: dict[str, Any]) -> object:
    if row["default"] is None or row["type"] not in ("bool", "integer", "real"):
        return row["default"]
    return json.loads(row["default"])


def gather(
    keywords: Mapping[str, object],
    args: object = None,
    task: str | None = None,
    problems: Iterable[str] = (),
) -> dict[str, object]:
    """The values under their options' own names. Keywords overrule `args`, and None is unset.
    One error names the caller's `problems` and every keyword that cannot work."""
    problems = list(problems)
    given: dict[str, object] = {}
    if dataclasses.is_dataclass(args) and not isinstance(args, type):
        given = _changed_fields(args)
        if "report_to" not in keywords and _may_stand_for_all(given.get("report_to")):
            given["report_to"] = [name for name in _as_list(given["report_to"]) if name != "wandb"]
            warnings.warn(WANDB_UNCLEAR, stacklevel=4)
    elif args is not None:
        problems.append(f"args must be a TrainingArguments, not a {type(args).__name__}")
    values: dict[str, object] = {}
    for name, value in (*given.items(), *keywords.items()):
        if name in table():
            values[table()[name]["name"]] = value
        elif name not in _trainer.KEYWORDS and (value is not None or not _advice(name)):
            problems.append(_explain_unknown(name))
    values = {name: value for name, value in values.items() if value is not None}
    problems += _add_trainer_flags(keywords, task, values)
    flags: dict[str, str] = {}
    for name, value in values.items():
        try:
            flags |= spell({name: value})
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise refusal(problems + [as_keywords(text, {}) for text in refusals(task, flags)])
    return values


def _add_trainer_flags(
    keywords: Mapping[str, object], task: str | None, values: dict[str, object]
) -> list[str]:
    """Returns the problems."""
    problems = []
    sources: dict[str, str] = {}
    can_mask = task is None or task in table()["mlm_probability"]["tasks"]
    for keyword in _trainer.KEYWORDS:
        if keywords.get(keyword) is None:
            continue
        try:
            flags = _trainer.flags_for(keyword, keywords[keyword], can_mask)
        except _trainer.UnusableError as error:
            problems.append(f"{keyword} {error}")
            continue
        for flag, value in flags.items():
            if flag not in values:
                values[flag], sources[flag] = value, keyword
            elif _as_list(values[flag]) != _as_list(value):
                problems.append(f"{keyword} contradicts {sources.get(flag, flag)}; leave one out")
    labels, count = values.get("label_list"), plain(values.get("num_labels"))
    if isinstance(labels, _trainer.NamedIds):
        if isinstance(count, int) and count != len(labels):
            problems.append(f"num_labels is {count}, but {labels.keyword} has {len(labels)} labels")
        elif len(labels) == 1:  # as in Transformers, a regression
            del values["label_list"]
            values["num_labels"] = 1
    return problems


def _may_stand_for_all(services: object) -> bool:
    """TrainingArguments turns "all", in Transformers 4 its default, into all that are installed."""
    integrations = sys.modules.get("transformers.integrations")
    if integrations is None or not isinstance(services, list) or "wandb" not in services:
        return False
    return bool(services == integrations.get_available_reporting_integrations())


def _as_list(value: object) -> list[object]:
    value = plain(value)
    return [str(item) for item in value] if isinstance(value, list | tuple) else [value]


def _changed_fields(args: Any) -> dict[str, object]:
    """Of a TrainingArguments, what differs from the defaults of its class."""
    changed = {}
    for field in dataclasses.fields(args):
        value = getattr(args, field.name)
        if field.init and field.name not in SCRIPT_FIELDS and not _is_default(field, value):
            changed[field.name] = value.to_dict() if hasattr(value, "to_dict") else value
    return changed


def _is_default(field: dataclasses.Field[Any], value: object) -> bool:
    """Also what TrainingArguments puts in place of None. Its False would forbid recomputation."""
    if field.name.endswith("_checkpointing"):
        return not value
    if field.name == "accelerator_config" and dataclasses.is_dataclass(value):
        return all(_is_default(own, getattr(value, own.name)) for own in dataclasses.fields(value))
    default = field.default_factory() if callable(field.default_factory) else field.default
    return bool(value == default)


def _advice(name: str) -> str | None:
    return next((advice for names, advice in ADVICE.items() if name in names), None)


def _explain_unknown(name: str) -> str:
    advice = _advice(name)
    if advice is None:  # the library knows the nearest name
        said = "".join(refusals(None, {name: ""}))
        nearest = re.search(r"did you mean --(\w+)|set (\w+) to false", said)
        advice = "`packtrain --help` lists them, with dashes in front"
        advice = f"did you mean {nearest[1] or nearest[2]}?" if nearest else advice
    return f"unknown keyword {name}; {advice}"


def spell(values: Mapping[str, object]) -> dict[str, str]:
    """As a command line would have them."""
    flags = {}
    for name, value in values.items():
        row = table()[name]
        if row["secret"] and isinstance(value, bool):  # to Transformers, the stored token
            continue
        flags[name] = _spell_value(row, plain(value))
        if re.search("[\0\ud800-\udc7f\udd00-\udfff]", flags[name]):
            raise InputError(f"{name} holds a NUL character or half of a surrogate pair")
    return flags


def _spell_value(row: dict[str, Any], value: object) -> str:
    name = row["name"]
    if isinstance(value, Mapping):
        if row["type"] == "object":
            return json.dumps(value, default=plain)
        return ",".join(f"{key}={_spell_item(name, item)}" for key, item in value.items())
    if not isinstance(value, list | tuple):
        return _spell_item(name, value)
    items = [_spell_item(name, item) for item in value]
    if name == "label_list":
        return json.dumps(items, ensure_ascii=False)
    if not row["several"] and row["type"] != "list":
        raise InputError(f"{name} takes one value, not a list")
    separator = "\n" if row["several"] else ","
    if any(separator in item for item in items):
        raise InputError(f"an item of {name} cannot hold {separator!r}")
    return separator.join(items)


def _spell_item(name: str, item: object) -> str:
    item = plain(item)
    if isinstance(item, os.PathLike):
        return os.fsdecode(item)
    if isinstance(item, bool):
        return str(item).lower()
    if isinstance(item, float) and item.is_integer():
        return str(int(item))
    if isinstance(item, str | int | float):
        return str(item)
    raise InputError(f"{name} must be text, a path or a number, not a {type(item).__name__}")


def as_keywords(message: str, renamed: Mapping[str, str]) -> str:
    """Writes `--restart` as `restart=True` and `--seed` as `seed`, except in quoted text."""

    def rewrite(match: re.Match[str]) -> str:
        if match[0] == "same command":
            return "same call"
        command = re.fullmatch(r"`packtrain (\w+)(?: \w+)?`", match[0])
        if command and command[1] in COMMANDS:
            return f"packtrain.{COMMANDS[command[1]]}"
        if command and command[1] in tasks():
            return "packtrain.train"
        row = table().get(match[1] or "")
        if row is None:
            return match[0]
        is_only_named = re.match(r"(, --\w+)* ha(s|ve) no effect", message[match.end() :])
        if row["type"] == "bool" and not is_only_named:
            return f"{match[1]}={(match[2] or 'true').strip().title()}"
        return renamed.get(match[1], match[1]) + (match[2] or "")

    pattern = r'"[^"]*"|`[^`]*`|same command|(?<![\w/-])--(\w+)( true\b| false\b)?'
    text, lead, readings = message.partition(READINGS)
    return re.sub(pattern, rewrite, text) + lead + _as_arguments(readings)


def _as_arguments(readings: str) -> str:
    """From flags that can be pasted into a shell to keywords that can be pasted into a call."""

    def rewrite(match: re.Match[str]) -> str:
        value = "".join(shlex.split(match[2]))
        is_bool = table()[match[1]]["type"] == "bool"
        comma = "," if readings.startswith(" --", match.end()) else ""
        return f"{match[1]}={value.title() if is_bool else repr(value)}{comma}"

    return re.sub(r"--(\w+)[ =]((?:'[^']*'|\\'|[^ '])+)", rewrite, readings)
