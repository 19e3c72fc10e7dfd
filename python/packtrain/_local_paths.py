"""Takes this machine's folders out of the files that are uploaded."""

import json
import os
import re
import shlex
from pathlib import Path, PurePath

PATH_KEYS = ("name_or_path", "_file", "_checkpoint")  # how they end
MAYBE_PATH_FLAGS = (
    *("model_name_or_path", "config_name", "tokenizer_name", "generation_config", "dataset_name"),
    "fsdp_config",
)
FLAG_LINE = re.compile(r"^(  --(\w+)[ =])(.*?)( \\)?$", re.MULTILINE)


def is_local(name: str) -> bool:
    """And not a name on the hub."""
    return name.startswith(("/", "~", ".")) or name.count("/") > 1 or os.path.exists(name)


def _last_part(path: str) -> str:
    """Unless that is the user's name, as in /scratch/ada."""
    name = PurePath(path).name or "."
    return "folder" if name in (os.environ.get("USER"), Path.home().name) else name


def public_settings(path: Path) -> bytes | None:
    """The new content of a file of settings, or None if it can go as it is."""
    if not path.name.endswith(("config.json", "state.json")):
        return None
    settings = json.loads(path.read_bytes())
    changes = {
        key: _last_part(value)
        for key, value in settings.items()
        if key.endswith(PATH_KEYS) and isinstance(value, str) and value and is_local(value)
    }
    return json.dumps(settings | changes, indent=2).encode() + b"\n" if changes else None


def public_card(card: str, path_flags: set[str], repository: str) -> str:
    """The card's own command tells its paths, as it may be that of an earlier start."""
    paths: set[str] = set()

    def shorten(match: re.Match[str]) -> str:
        if match[2] not in path_flags and match[2] not in MAYBE_PATH_FLAGS:
            return match[0]
        try:
            values = shlex.split(match[3])
        except ValueError:  # quoted in a way of bash's own
            values = ["..."]
        local = [value for value in values if match[2] not in MAYBE_PATH_FLAGS or is_local(value)]
        paths.update(local)
        shown = [
            ",".join(map(_last_part, value.split(","))) if value in local else value
            for value in values
        ]
        return match[1] + shlex.join(shown) + (match[4] or "")

    data = re.search(r"(?m)^  --dataset_name ([\w./-]+)(?= |$)", card)
    if data and not is_local(data[1]) and "\ndatasets:" not in card:
        card = card.replace("\ntags:\n", f'\ndatasets:\n- "{data[1]}"\ntags:\n', 1)
    card = FLAG_LINE.sub(shorten, card)
    card = re.sub(r'(?m)^name = ".*"(?=  #.* hub$)', f'name = "{repository}"', card)
    card = re.sub(
        r"(?m)(predict --model_name_or_path ).*( --test_file)", rf"\g<1>{repository}\2", card
    )
    paths.update(filter(is_local, re.findall(r'(?m)^(?:name|base) = "(.*)"', card)))
    for path in sorted(paths, key=len, reverse=True):
        if "/" in path.rstrip("/"):  # in prose, Markdown's escapes stand between its characters
            escaped = "".join(rf"\\?{re.escape(character)}" for character in path)
            short = re.sub(r"[^\w. -]", "", _last_part(path))
            card = re.sub(rf"(?<![\w/]){escaped}(?![\w/])", short, card)
    return card
