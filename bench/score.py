"""Prints the seqeval scores that Transformers gets from a saved model on a CoNLL file.

Every word counts: one without tokens is predicted as O, as in packtrain. So is one past the
length limit, which packtrain would tag in a further window.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import conll
import peer
import torch
import transformers


def tag_words(model: Any, tokenizer: Any, words: list[str]) -> list[str]:
    encoding = tokenizer(words, is_split_into_words=True, truncation=True, return_tensors="pt")
    with torch.inference_mode():
        best = model(**encoding).logits[0].argmax(dim=-1).tolist()
    spans = map(encoding.word_to_tokens, range(len(words)))
    return [model.config.id2label[best[span.start]] if span else "O" for span in spans]


def predict(
    name: str, sentences: list[conll.Sentence], max_seq_length: int | None = None
) -> list[list[str]]:
    """A tag for each word. Sentences go through the model singly, so padding plays no part."""
    model = transformers.AutoModelForTokenClassification.from_pretrained(name, dtype=torch.float32)
    tokenizer = peer.load_word_tokenizer(name, model.config, max_seq_length)
    return [tag_words(model, tokenizer, sentence.words) for sentence in sentences]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder or a hub name")
    parser.add_argument("file", type=Path, help="a CoNLL file with tags")
    parser.add_argument("--max_seq_length", type=int, help="default: the model's limit")
    options = parser.parse_args()
    if not options.file.is_file():
        parser.error(f"{options.file} is not a file")
    sentences = conll.read(options.file)
    if not sentences or any(len(words) != len(tags) for words, tags in sentences):
        parser.error(f"{options.file} needs a word and its tag on each line")
    found = predict(options.model, sentences, options.max_seq_length)
    scores = peer.entity_scores([sentence.tags for sentence in sentences], found)
    print(json.dumps(scores, indent=4))


if __name__ == "__main__":
    main()
