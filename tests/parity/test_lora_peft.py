"""Adapters for each family and task, live against PEFT."""

import re

import lora
import peft
import pytest
import torch
import training
import transformers
from outputs import DEVICE, load_model, read_results
from safetensors.torch import load_file
from stored_cases import FIXTURES, load
from test_families import ONE_PLAIN_STEP, RATE, assert_near, by_name

CASES = {name: lora.with_adamw(case) for name, case in load().items()}
NAMES = (
    *("bert", "roberta-classify", "distilbert-classify", "mpnet-classify", "electra-mlm"),
    *("deberta-classify", "modernbert-mlm", "flan-t5"),
    *("llama-clm", "qwen2-clm", "qwen3-classify", "gemma2-clm", "gemma3-clm", "gpt2-clm"),
)
ADAPTER = "adapter_model.safetensors"


def run(packtrain, case, start, output, *flags):
    folders = f"--model_name_or_path={start}", f"--output_dir={output}"
    packtrain(case.task, *folders, *case.file_flags(), *case.flags, DEVICE, *flags)
    return output


def change_from(start, tensors):
    first = load_file(start / ADAPTER)
    assert tensors.keys() == first.keys()
    return {name: value - first[name] for name, value in tensors.items()}


@pytest.mark.parametrize("name", NAMES)
def test_an_adapter_learns_the_same(name, packtrain, tmp_path):
    case, start = CASES[name], tmp_path / "adapter"
    trainer = training.build_trainer(case, case.assemble(tmp_path / "base"))
    # With all-linear, PEFT would both adapt and save a tagger's classifier, and refuses that.
    targets = ["key", "dense"] if case.task == "ner" else "all-linear"
    lora.adapt(trainer, case.task, start, target_modules=targets)
    expected = lora.compute(trainer)

    def change(output, *flags):
        run(packtrain, case, start, tmp_path / output, "--do_train", *flags)
        return change_from(start, load_file(tmp_path / output / ADAPTER))

    gradients = {name: value / -RATE for name, value in change("step", *ONE_PLAIN_STEP).items()}
    assert_near(gradients, by_name(expected, "gradient/"), 1e-4)
    assert_near(change("trained"), change_from(start, by_name(expected, "final/")), 1e-3)


@pytest.mark.parametrize(
    "name", ["flan-t5", "deberta-classify", "modernbert-mlm", "gemma3-clm", "gpt2-clm"]
)
def test_dropout_follows_the_example_and_split_weights_change_nothing(name, packtrain, tmp_path):
    case = CASES[name]
    flags = ("--do_train", "--use_peft", "--lora_target_modules=all-linear", "--lora_dropout=0.3")
    spread = ("--num_devices=4", "--per_device_train_batch_size=1", "--packing=false")
    plain, other = (
        load_file(
            run(packtrain, case, FIXTURES / case.family, tmp_path / output, *flags, *more) / ADAPTER
        )
        for output, more in (("plain", ()), ("other", (*spread, "--shard_weights")))
    )
    assert_near(other, plain, 1e-3)


def from_the_card(folder):
    (code,) = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(code, names)
    return names["model"]


# The families' own folders lack the heads, or have them for other labels.
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("deberta-classify", ()),
        ("roberta-classify", ("--lora_target_modules=all-linear",)),
        ("modernbert-classify", ()),
        ("distilbert-mlm", ("--lora_modules_to_save=word_embeddings",)),
        ("t5", ("--use_rslora",)),
        ("gpt2-clm", ("--lora_target_modules=all-linear",)),
        ("llama-clm", ("--lora_modules_to_save=lm_head,norm",)),
        ("qwen3-classify", ()),
    ],
)
def test_our_adapter_loads_in_peft_and_merges_alike(name, flags, packtrain, tmp_path):
    case, output, merged = CASES[name], tmp_path / "adapter", tmp_path / "merged"
    flags = ("--use_peft", "--do_train", "--learning_rate=1e-2", *flags)
    run(packtrain, case, FIXTURES / case.family, output, *flags)
    packtrain(
        case.task, f"--model_name_or_path={output}", "--merge_adapter", f"--output_dir={merged}"
    )
    config = transformers.AutoConfig.from_pretrained(merged)
    whole = load_model(getattr(transformers, config.architectures[0]), merged)
    inputs = transformers.AutoTokenizer.from_pretrained(output)(
        "Oslo is small .", return_tensors="pt"
    )
    if config.is_encoder_decoder:
        inputs["decoder_input_ids"] = inputs["input_ids"]
    auto = {
        "classify": "ForSequenceClassification",
        "seq2seq": "ForSeq2SeqLM",
        "clm": "ForCausalLM",
    }
    labels = {"num_labels": config.num_labels, "ignore_mismatched_sizes": True}
    automatic = getattr(peft, "AutoPeftModel" + auto.get(case.task, "")).from_pretrained(
        output, **labels if case.task == "classify" else {}
    )
    with torch.no_grad():
        for model in (from_the_card(output), automatic):
            assert_near(
                {"logits": model(**inputs).logits}, {"logits": whole(**inputs).logits}, 1e-4
            )
    if case.task != "mlm":  # whose masks are drawn
        ours = read_results(run(packtrain, case, output, tmp_path / "scores", "--do_eval"))
        theirs = training.scores(training.build_trainer(case, merged))
        assert ours["eval_loss"] == pytest.approx(theirs["eval_loss"].item(), rel=1e-4)
