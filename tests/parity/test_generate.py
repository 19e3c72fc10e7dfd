"""Published decoders, live against `generate`. With `-s` it prints the speed of both."""

import time

import pytest
import records
import torch
import transformers
from outputs import predict, read_results

PROMPTS = 32
NEW_TOKENS = 48


def peer_texts(model, tokenizer, prompts, batch_size):
    """Also gives the seconds in `generate`. Sorting by length spares the peer padding."""
    order = sorted(range(len(prompts)), key=lambda i: len(prompts[i]))
    texts, seconds = {}, 0.0
    for start in range(0, len(order), batch_size):
        places = order[start : start + batch_size]
        batch = tokenizer.pad(
            {"input_ids": [prompts[i] for i in places]}, padding_side="left", return_tensors="pt"
        )
        started = time.perf_counter()
        ids = model.generate(**batch, max_new_tokens=NEW_TOKENS)
        seconds += time.perf_counter() - started
        decoded = tokenizer.batch_decode(
            ids[:, batch.input_ids.shape[1] :],
            skip_special_tokens=True,
            clean_up_tokenization_spaces=False,
        )
        texts.update(zip(places, decoded, strict=True))
    return [texts[i] for i in range(len(prompts))], seconds


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"])
def test_a_published_decoder_writes_the_same(name, packtrain, data, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.eos_token
    tasks = records.read(data / "self-instruct/user_oriented_instructions.jsonl")[:PROMPTS]
    prompts = [task["instruction"] for task in tasks]
    if tokenizer.chat_template:
        prompts = [
            tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}], add_generation_prompt=True, tokenize=False
            )
            for prompt in prompts
        ]
    file, output = tmp_path / "prompts.jsonl", tmp_path / "out"
    records.write(file, [{"prompt": prompt} for prompt in prompts])
    found = predict(packtrain, name, file, output, f"--max_new_tokens={NEW_TOKENS}")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    expected, seconds = peer_texts(model, tokenizer, tokenizer(prompts).input_ids, PROMPTS)
    print(f"\n{name}: {read_results(output)['predict_runtime']:.1f} s, generate {seconds:.1f} s")
    assert [row["text"] for row in found] == expected
