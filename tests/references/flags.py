"""Writes tests/fixtures/options: the flags of TrainingArguments, and how its parser reads them."""

import contextlib
import io
import json
import random
from pathlib import Path
from typing import Any

from transformers import HfArgumentParser, TrainingArguments

FOLDER = Path(__file__).resolve().parents[1] / "fixtures/options"
RANDOM_COMMANDS = 60

# None stands for the flag without a value. The last value of each is wrong.
VALUES: dict[str, list[str | None]] = {
    "do_train": [None, "True", "NO", "y", "0", "maybe"],
    "logging_first_step": [None, "t", "false", "1", "on"],
    "dataloader_pin_memory": [None, "F", "yes", ""],
    "max_steps": ["-1", "10_000", "+7", " 12 ", "007", "2.5"],
    "seed": ["0", "4294967295", None],
    "learning_rate": ["2e-5", "1E-3", ".5", "3.", "1_0.2_5", "0,1"],
    "warmup_steps": ["0.06", "100", "0x10"],
    "lr_scheduler_type": ["cosine", "constant_with_warmup", "cos"],
    "output_dir": ["out", "a=b", "two words", "-1", None],
}
FIXED_COMMANDS = [
    [],
    ["--no_dataloader_pin_memory"],
    ["--no-dataloader-pin-memory", "--dataloader_pin_memory"],
    ["--no_dataloader_pin_memory", "true"],
    ["--no_dataloader_pin_memory=false"],
    ["--see", "3"],
    ["--do", "--seed", "3"],
    ["--seed", "1", "2"],
    ["--seed="],
    ["--sead", "1"],
    ["stray"],
]


def random_command(generator: random.Random) -> list[str]:
    command = []
    for name in generator.choices(list(VALUES), k=generator.randint(1, 5)):
        value = (
            VALUES[name][-1] if generator.random() < 0.1 else generator.choice(VALUES[name][:-1])
        )
        flag = "--" + generator.choice([name, name.replace("_", "-")])
        command += (
            [flag] if value is None else generator.choice([[flag, value], [f"{flag}={value}"]])
        )
    return command


def outcome(parser: HfArgumentParser, command: list[str]) -> dict[str, Any]:
    """The values that differ from the defaults, or null for a refusal."""
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            values = vars(parser.parse_args(command))
    except SystemExit:
        return {"command": command, "values": None}
    changed = {name: values[name] for name in VALUES if values[name] != parser.get_default(name)}
    return {"command": command, "values": changed}


def write_lines(name: str, key: str, items: list[Any]) -> None:
    lines = ",\n".join(json.dumps(item) for item in items)
    (FOLDER / name).write_text(f'{{"{key}": [\n{lines}\n]}}\n')


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    parser = HfArgumentParser(TrainingArguments)
    generator = random.Random(0)
    commands = FIXED_COMMANDS + [random_command(generator) for _ in range(RANDOM_COMMANDS)]
    write_lines("commands.json", "cases", [outcome(parser, command) for command in commands])

    actions = [action for action in parser._actions if action.dest != "help"]
    flags = [[action.option_strings[0], *(action.choices or [])] for action in actions]
    write_lines("flags.json", "flags_and_choices", flags)

    (FOLDER / "defaults.json").write_text(TrainingArguments().to_json_string() + "\n")


if __name__ == "__main__":
    main()
