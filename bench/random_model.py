"""Saves one of generated.MODELS with random weights, and a tokenizer of the made-up words.

python bench/random_model.py NAME real|tiny FOLDER
"""

import sys
from typing import Any

import generated
import tokenizers
import transformers
from jobs import SEED


def word_piece(config: Any) -> Any:
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *generated.WORDS]
    name = "DistilBertTokenizer" if config.model_type == "distilbert" else "BertTokenizer"
    return getattr(transformers, name)(
        vocab={piece: index for index, piece in enumerate(pieces)},
        model_max_length=config.max_position_embeddings,
    )


def unigram() -> Any:
    words = [(f"▁{word}", -1.0) for word in (*generated.PREFIX_WORDS, *generated.WORDS)]
    specials = [(token, 0.0) for token in ("<pad>", "</s>", "<unk>")]
    return transformers.T5Tokenizer(vocab=[*specials, *words], extra_ids=0, model_max_length=512)


def without_frame() -> Any:
    """A decoder's. The end token has the id that Llama's configuration gives it."""
    pieces = ["<unk>", "<s>", "</s>", *generated.WORDS]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.TokenizersBackend(tokenizer_object=tokenizer, eos_token="</s>")


def main() -> None:
    name, size, folder = sys.argv[1:]
    settings = generated.MODELS[name]
    if size == "tiny":
        settings = settings | generated.TINY_SIZES[settings["model_type"]] | {"vocab_size": 1000}
    config = transformers.AutoConfig.for_model(**settings)
    transformers.set_seed(SEED)
    if config.is_encoder_decoder:
        model, tokenizer = transformers.AutoModelForSeq2SeqLM.from_config(config), unigram()
    elif config.model_type == "llama":
        model, tokenizer = transformers.AutoModelForCausalLM.from_config(config), without_frame()
    else:
        model, tokenizer = transformers.AutoModelForMaskedLM.from_config(config), word_piece(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


if __name__ == "__main__":
    main()
