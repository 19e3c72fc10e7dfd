"""--push_to_hub, through the package huggingface_hub."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._command import Command
from ._errors import Error, InputError, RunError
from ._local_paths import is_local, public_card, public_settings
from ._packages import reason, require

FLAGS = (
    *("push_to_hub", "hub_model_id", "push_to_hub_organization", "hub_token", "hub_private_repo"),
    *("hub_revision", "hub_strategy"),
)
SCORES = ("eval_results.json", "predict_results.json", "all_results.json")
CARD = "README.md"


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


class Upload:
    """Making one creates the repository, and checks that the token may write to it."""

    def __init__(self, command: Command) -> None:
        flags = command.given
        if command.has_folds:
            raise InputError("--push_to_hub takes one model, and folds are several; leave it out")
        self._command = command
        self._folder = Path(flags.get("output_dir", "trainer_output")).absolute()
        self._hub = require("huggingface_hub", "--push_to_hub")
        self._token = command.hub_token or command.token or self._hub.get_token()
        if not self._token:
            raise InputError(
                "--push_to_hub needs a token that may write; run `hf auth login`, or set HF_TOKEN"
            )
        self._api = self._hub.HfApi(token=self._token)
        self._revision: str | None = flags.get("hub_revision")
        name = flags.get("hub_model_id") or Path(os.path.normpath(self._folder)).name
        owner = flags.get("push_to_hub_organization")
        self._repository: str = f"{owner}/{name}" if owner and "/" not in name else name
        with self._calling("cannot upload to {}", "check --hub_model_id and the token"):
            self._prepare(flags.get("hub_private_repo"))
        if flags.get("hub_strategy", "end") != "end":
            command.warn(
                f"--hub_strategy {flags['hub_strategy']} has no effect: the model is uploaded "
                "once, when the run is finished, and no checkpoint is"
            )

    @contextmanager
    def _calling(self, what: str, advice: str) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        except Exception as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            is_input = status in (400, 401, 403, 404) if status else isinstance(error, ValueError)
            said = f"{what.format(self._repository)}: {reason(error, self._token)}; {advice}"
            raise (InputError if is_input else RunError)(said) from None

    def _prepare(self, is_private: bool | None) -> None:
        api = self._api
        made = api.create_repo(self._repository, private=is_private, exist_ok=True)
        self._repository = made.repo_id
        # create_repo succeeds for any repository that can be read. Asking how a file would be sent
        # takes the right to write, and sends none.
        probe = self._hub.CommitOperationAdd(CARD, b"")
        api.preupload_lfs_files(self._repository, [probe])
        if is_private and not api.repo_info(self._repository).private:
            raise InputError(
                f"--hub_private_repo is given, but {self._repository} exists and is public; make "
                "it private on the hub, or choose another --hub_model_id"
            )
        if self._revision not in (None, "main") and not str(self._revision).startswith("refs/"):
            api.create_branch(self._repository, branch=self._revision, exist_ok=True)

    def perform(self) -> None:
        command, folder = self._command, self._folder
        stage = _read_json(folder / "packtrain_state.json").get("stage")
        if command.trains and stage != "finished":
            command.note(f"Nothing is uploaded, as {folder} holds no finished run yet")
            return
        command.note(f"Uploading the model to {self._repository}")
        advice = f"the model is saved in {folder}, and the same command tries the upload again"
        with self._calling("the upload to {} failed", advice):
            add = self._hub.CommitOperationAdd
            operations = [add(name, content) for name, content in self._files()]
            self._api.create_commit(
                self._repository,
                operations,
                commit_message="End of training",
                revision=self._revision,
            )
        command.note(f"Uploaded to {self._api.endpoint}/{self._repository}")

    def _files(self) -> Iterator[tuple[str, bytes | str]]:
        """Only what the run lists as its model and scores, so no row of data and no other file."""
        listed = _read_json(self._folder / "packtrain_outputs.json").get("files", {})
        for name, entry in listed.items():
            path = self._folder / name
            if (entry["group"] == "train" or name in SCORES) and path.is_file():
                yield name, public_settings(path) or str(path)
        base = _read_json(self._folder / "adapter_config.json").get("base_model_name_or_path")
        if base and is_local(base):
            self._command.warn(
                f"the adapter's base model is the folder {base}, which is not uploaded; for a "
                "model that others can load, add --merge_adapter"
            )
        card = self._folder / CARD
        text = card.read_text("utf-8-sig", "replace") if card.is_file() else ""
        if text.startswith("---"):  # any other README.md is not a model's card
            paths = {row["name"] for row in self._command.options if row["type"] == "path"}
            yield CARD, public_card(text, paths, self._repository).encode()
