"""The first training command for each script in the READMEs of Transformers' examples, with
`packtrain` for `python`. Folders stand in for the hub's models and data sets."""

import json
import shlex
import shutil

import pytest
from pip_command import write_data_set
from python_samples import FIXTURES, TEXTS, config

MODELS = {
    "google-bert/bert-base-cased": "bert",
    "google-bert/bert-base-uncased": "bert",
    "FacebookAI/roberta-base": "roberta",
    "openai-community/gpt2": "gpt2",
    "google-t5/t5-small": "t5",
    "Helsinki-NLP/opus-mt-en-ro": "marian",
}
WIKITEXT = (
    "--dataset_name Salesforce/wikitext --dataset_config_name wikitext-2-raw-v1 "
    "--per_device_train_batch_size 8 --per_device_eval_batch_size 8 --do_train --do_eval"
)
GENERATING = (
    "--per_device_train_batch_size=4 --per_device_eval_batch_size=4 --overwrite_output_dir "
    "--predict_with_generate"
)
WMT = "--do_train --do_eval --source_lang en --target_lang ro --dataset_name wmt/wmt16 "
WMT += f"--dataset_config_name ro-en {GENERATING}"
TAGS = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC", "B-MISC", "I-MISC"]
WORDS = [text.split() for text in TEXTS]
IDS = [str(index) for index in range(8)]


@pytest.fixture
def run(command):
    def run(line, data_set, columns, data_config="default", status=0, **classes):
        for name, fixture in MODELS.items():
            shutil.copytree(FIXTURES / fixture, command.folder / name)
        first_rows = {name: cells[:3] for name, cells in columns.items()}
        splits = {"train": columns, "validation": first_rows, "test": first_rows}
        write_data_set(command.folder / data_set, splits, data_config, **classes)
        done = command(*shlex.split(line), "--output_dir", "out", status=status)
        return json.loads(done.stdout) if status == 0 else done.stderr

    return run


def labels(command):
    return list(config(command.folder / "out")["id2label"].values())


def test_run_glue(run, command):
    results = run(
        "run_glue.py --model_name_or_path google-bert/bert-base-cased --task_name mrpc --do_train "
        "--do_eval --max_seq_length 128 --per_device_train_batch_size 32 --learning_rate 2e-5 "
        "--num_train_epochs 3",
        "nyu-mll/glue",
        {"sentence1": TEXTS, "sentence2": TEXTS[::-1], "label": [1, 0] * 4, "idx": [*range(8)]},
        "mrpc",
        label=["not_equivalent", "equivalent"],
    )
    assert (results["train_samples"], results["eval_samples"]) == (8, 3)
    assert "eval_combined_score" in results
    assert labels(command) == ["not_equivalent", "equivalent"]


def test_run_classification(run, command):
    results = run(
        "run_classification.py --model_name_or_path google-bert/bert-base-uncased --dataset_name "
        "amazon_reviews_multi --dataset_config_name en --shuffle_train_dataset --metric_name "
        'accuracy --text_column_name "review_title,review_body,product_category" '
        r'--text_column_delimiter "\n" --label_column_name stars --do_train --do_eval '
        "--max_seq_length 512 --per_device_train_batch_size 32 --learning_rate 2e-5 "
        "--num_train_epochs 1",
        "amazon_reviews_multi",
        {
            "review_id": IDS,
            "stars": [1, 2, 3, 4, 5, 1, 2, 3],
            "review_body": TEXTS,
            "review_title": TEXTS[::-1],
            "language": ["en"] * 8,
            "product_category": ["book", "toy"] * 4,
        },
        "en",
    )
    assert results["eval_samples"] == 3 and "eval_accuracy" in results
    assert labels(command) == ["1", "2", "3", "4", "5"]


def test_run_ner(run, command):
    tags = [[1 if word.istitle() else 0 for word in words] for words in WORDS]
    results = run(
        "run_ner.py --model_name_or_path google-bert/bert-base-uncased --dataset_name conll2003 "
        "--do_train --do_eval",
        "conll2003",
        {"id": IDS, "tokens": WORDS, "pos_tags": tags, "chunk_tags": tags, "ner_tags": tags},
        pos_tags=["DT", "NNP"],
        chunk_tags=["O", "B-NP"],
        ner_tags=TAGS,
    )
    assert results["eval_samples"] == 3 and "eval_f1" in results
    assert labels(command) == TAGS


@pytest.mark.parametrize(
    "start",
    [
        "run_clm.py --model_name_or_path openai-community/gpt2",
        "run_mlm.py --model_name_or_path FacebookAI/roberta-base",
    ],
)
def test_language_modelling(run, start):
    lines = ["", " = Oslo = \n", f" {' '.join(TEXTS * 2)} \n"] * 2
    results = run(
        f"{start} {WIKITEXT}", "Salesforce/wikitext", {"text": lines}, "wikitext-2-raw-v1"
    )
    assert results["train_samples"] > results["eval_samples"] > 0 and results["perplexity"] > 1


def test_run_qa(run):
    answers = [{"text": [words[0]], "answer_start": [0]} for words in WORDS]
    results = run(
        "run_qa.py --model_name_or_path google-bert/bert-base-uncased --dataset_name "
        "rajpurkar/squad --do_train --do_eval --per_device_train_batch_size 12 --learning_rate "
        "3e-5 --num_train_epochs 2 --max_seq_length 384 --doc_stride 128",
        "rajpurkar/squad",
        {"id": IDS, "title": IDS, "context": TEXTS, "question": ["Who?"] * 8, "answers": answers},
    )
    assert results["eval_samples"] == 3 and {"eval_exact_match", "eval_f1"} <= results.keys()


def test_run_summarization(run):
    results = run(
        "examples/pytorch/summarization/run_summarization.py --model_name_or_path "
        "google-t5/t5-small --do_train --do_eval --dataset_name abisee/cnn_dailymail "
        f'--dataset_config "3.0.0" --source_prefix "summarize: " {GENERATING}',
        "abisee/cnn_dailymail",
        {"article": TEXTS, "highlights": TEXTS[::-1], "id": IDS},
        "3.0.0",
    )
    assert results["eval_samples"] == 3 and "eval_rougeLsum" in results


TRANSLATIONS = {"translation": [{"en": text, "ro": text[::-1]} for text in TEXTS]}
TRANSLATING = "examples/pytorch/translation/run_translation.py --model_name_or_path"


def test_run_translation(run):
    line = f"{TRANSLATING} Helsinki-NLP/opus-mt-en-ro {WMT}"
    results = run(line, "wmt/wmt16", TRANSLATIONS, "ro-en")
    assert results["eval_samples"] == 3 and "eval_bleu" in results


def test_run_translation_with_t5(run):
    prefix = '--source_prefix "translate English to Romanian: "'
    line = f"{TRANSLATING} google-t5/t5-small {prefix} {WMT}"
    results = run(line, "wmt/wmt16", TRANSLATIONS, "ro-en")
    assert results["eval_samples"] == 3 and "eval_bleu" in results
