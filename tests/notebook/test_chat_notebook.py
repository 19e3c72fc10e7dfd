"""Runs examples/chat.ipynb in a real kernel, with a tiny Llama in place of the hub's model."""

import ast
import json


def test_the_notebook_tunes_an_adapter_and_talks(tmp_path, run_with_tiny_model):
    notebook = run_with_tiny_model("chat.ipynb", "HuggingFaceTB/SmolLM2-135M-Instruct", "llama")

    folder = tmp_path / "out/parrot"
    history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    losses = [row["loss"] for row in history if "loss" in row]
    assert losses[-1] < losses[0] and (folder / "adapter_model.safetensors").is_file()
    talk = [cell for cell in notebook.cells if cell.cell_type == "code"][-1]
    messages = ast.literal_eval(talk.outputs[-1]["data"]["text/plain"])
    assert [message["role"] for message in messages] == ["user", "assistant"] * 2
    assert all(message["content"] for message in messages)
