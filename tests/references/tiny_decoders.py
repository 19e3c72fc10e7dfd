"""The tiny random model of each decoder family, with a head that predicts the next token."""

import json
from typing import Any

import conll
import tokenizers
import transformers
from stored_cases import FIXTURES
from tiny_models import MERGES, POSITIONS, randomize

END, TURN_START, TURN_END = SPECIALS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
# Pattern, mean and deviation; the first match counts.
WEIGHTS = (
    (r"(norm|ln_.)\.weight", 1.0, 0.1),
    (r"bias$", 0.0, 0.1),
    (r"[qk]_proj|c_attn", 0.0, 0.4),
    (r"", 0.0, 0.25),
)
GEMMA_WEIGHTS = ((r"norm\.weight", 0.0, 0.1), *WEIGHTS)

# Fewer key heads than heads, of another size than hidden_size / heads.
SIZES = {
    "num_hidden_layers": 2,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 6,
    "max_position_embeddings": 2 * POSITIONS,
    "classifier_dropout": 0.0,
}
# Of its three frequencies, one is kept, one blended and one slowed.
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 100.0,
    "factor": 4.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": POSITIONS,
}
# Windows are shorter than the sentences, and caps low enough to matter.
GEMMA = SIZES | {"sliding_window": 5, "query_pre_attn_scalar": 9, "final_logit_softcapping": 3.0}
CONFIGS: dict[str, dict[str, Any]] = {
    "llama": SIZES | {"model_type": "llama", "rope_parameters": LLAMA3_ROPE},
    "qwen2": SIZES
    | {
        "model_type": "qwen2",
        "tie_word_embeddings": True,
        "use_sliding_window": True,
        "sliding_window": 5,
        "max_window_layers": 1,
    },
    "qwen3": SIZES | {"model_type": "qwen3", "tie_word_embeddings": True},
    "gemma2": GEMMA | {"model_type": "gemma2", "attn_logit_softcapping": 2.0},
    "gemma3": GEMMA
    | {
        "model_type": "gemma3_text",
        "sliding_window_pattern": 2,
        "rope_theta": 500.0,
        "rope_local_base_freq": 50.0,
        "rope_scaling": {"rope_type": "linear", "factor": 2.0},
    },
    "gpt2": {
        "model_type": "gpt2",
        "n_layer": 2,
        "n_embd": 16,
        "n_head": 2,
        "n_inner": 24,
        "n_positions": 2 * POSITIONS,
        **dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop", "classifier_dropout"), 0.0),
    },
}


def learnt(learner: Any, sentences: list[str], size: int, specials: list[str]) -> dict[str, Any]:
    learner.train_from_iterator(
        sentences, vocab_size=size, special_tokens=specials, show_progress=False
    )
    model = json.loads(learner.to_str())["model"]
    return {
        "vocab": model["vocab"],
        "merges": list(map(tuple, model["merges"])),
        "model_max_length": 2 * POSITIONS,
    }


def build_tokenizer(name: str, sentences: list[str]) -> Any:
    if name.startswith("gemma"):
        learner = tokenizers.SentencePieceBPETokenizer(add_prefix_space=False)
        specials = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>"]
        pieces = learnt(learner, sentences, 2 * MERGES, specials)
        return transformers.GemmaTokenizer(**pieces, add_bos_token=True)
    specials = [END] if name == "gpt2" else list(SPECIALS)
    size = len(specials) + 256 + MERGES
    pieces = learnt(tokenizers.ByteLevelBPETokenizer(), sentences, size, specials)
    if name == "gpt2":  # like the real one, it has no pad token
        return transformers.GPT2Tokenizer(**pieces)
    build = transformers.GPT2Tokenizer if name == "llama" else transformers.Qwen2Tokenizer
    return build(
        **pieces,
        bos_token=TURN_START,
        eos_token=TURN_END,
        pad_token=END,
        chat_template=CHAT_TEMPLATE,
    )


def write_model(name: str) -> None:
    sentences = conll.read(FIXTURES / "training/train.conll")
    tokenizer = build_tokenizer(name, [" ".join(sentence.words) for sentence in sentences])
    ids = {
        f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("pad", "bos", "eos")
    }
    config = transformers.AutoConfig.for_model(**CONFIGS[name], **ids, vocab_size=len(tokenizer))
    model = transformers.AutoModelForCausalLM.from_config(config)
    randomize(model, GEMMA_WEIGHTS if name.startswith("gemma") else WEIGHTS, seed=1)
    model.save_pretrained(FIXTURES / name)
    tokenizer.save_pretrained(FIXTURES / name)
