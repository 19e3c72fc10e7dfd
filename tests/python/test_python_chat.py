"""Chats reach the template through the package, in its API and in its command."""

import json
import subprocess

import packtrain
import pytest
from packtrain import _installation
from python_samples import BERT, FIXTURES

LLAMA = FIXTURES / "llama"
QUESTION = [{"role": "user", "content": "Who?"}]
CHAT = [*QUESTION, {"role": "assistant", "content": "Marta"}]


def test_a_model_learns_a_chat_and_answers(tmp_path):
    keywords = {"max_steps": 40, "learning_rate": 0.02, "assistant_only_loss": True}
    result = packtrain.train("clm", LLAMA, [CHAT], output_dir=tmp_path, device="cpu", **keywords)
    with packtrain.load(result.output_dir, device="cpu", max_new_tokens=8) as model:
        assert model.chat("Who?") == "Marta"
        assert model.predict(QUESTION) == model.predict({"messages": QUESTION}) == {"text": "Marta"}
        rendered = "<|im_start|>user\nWho?<|im_end|>\n<|im_start|>assistant\n"
        assert model.predict([rendered]) == model.predict([QUESTION]) == [{"text": "Marta"}]
        with pytest.raises(packtrain.InputError, match=r'^inputs\[1\]: message 1 .* "content"'):
            model.predict([QUESTION, [{"role": "user"}]])


def test_another_kind_of_model_cannot_chat():
    with pytest.raises(packtrain.InputError, match="cannot chat"):
        packtrain.load(BERT).chat("Who?")


def test_the_command_gives_the_program_a_renderer(environment, tmp_path):
    path = tmp_path / "chats.jsonl"
    path.write_text(json.dumps({"messages": CHAT}))
    command = [environment, "inspect", "clm", "--model_name_or_path", LLAMA, "--train_file", path]
    printed = subprocess.check_output(command, env=_installation.environment())
    assert json.loads(printed)["input_ids"].count(2) == 2  # an end token after each turn
