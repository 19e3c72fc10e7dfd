"""What clm makes of its files: against Transformers, by the reading rules, and for bad input."""

import csv
import json
import re
import shlex

import clm_cases
import pytest
from clm_samples import LLAMA, RENDERER, chat, examples, inspect, scored
from harness import BERT, FIXTURES, parse_lines, read_json

STORED = read_json(clm_cases.EXAMPLES)
LONG = {"config_overrides": "max_position_embeddings=512", "max_seq_length": 512}
ASKED, SAID = "Where did Marta sail to ?", "She sailed to Tallinn in the rain ."
ALPACA = {"instruction": ASKED, "input": "It was in May this year .", "output": SAID}


def tokens(rows):
    return [{key: row[key] for key in ("input_ids", "labels")} for row in rows]


def refuses(packtrain, *fragments, **settings):
    settings = {"model_name_or_path": LLAMA, "env": RENDERER, "do_train": True} | settings
    return packtrain.refuses(*fragments, command=("clm",), **settings)


@pytest.mark.parametrize("name", clm_cases.ROWS)
def test_tokens_and_labels_are_those_of_transformers(packtrain, data, name):
    case = clm_cases.ROWS[name]
    found = examples(
        packtrain,
        model_name_or_path=FIXTURES / case.family,
        train_file=data(*case.rows),
        chat_template_path=case.template and clm_cases.FOLDER / f"{case.template}.jinja",
        assistant_only_loss=case.assistant_only_loss,
        **LONG,
    )
    expected = [row | {"labels": [-100, *row["labels"][1:]]} for row in STORED[name]]
    assert tokens(found) == expected  # nothing predicts the first token


@pytest.mark.parametrize("name", clm_cases.TEXTS)
def test_blocks_are_those_of_run_clm(packtrain, tmp_path, name):
    case, path = clm_cases.TEXTS[name], tmp_path / "text.txt"
    path.write_text(clm_cases.long_text(), encoding="utf-8")
    run = inspect(
        packtrain,
        "run_clm.py",
        model_name_or_path=FIXTURES / case.family,
        train_file=path,
        block_size=case.block_size,
        keep_linebreaks=case.keep_linebreaks,
    )
    blocks = parse_lines(run.stdout)
    assert clm_cases.digest([block["input_ids"] for block in blocks]) == STORED[name]
    assert all(scored(block) == block["input_ids"][1:] for block in blocks)
    assert "tokens are left out" in run.stderr


def test_a_text_shorter_than_a_block_is_kept(packtrain, text):
    (block,) = examples(packtrain, train_file=text("Oslo", "Tallinn"))
    assert 2 < len(block["input_ids"]) < 128


def test_the_assistants_turns_without_generation_blocks(packtrain, data):
    messages = chat("Who?", "Marta.", "When?", "In May.")["messages"]
    rows = [{"prompt": messages[:end], "completion": [messages[end]]} for end in (1, 3)]
    first, second = examples(packtrain, train_file=data(*rows))
    path = data({"messages": messages})
    (whole,) = examples(packtrain, train_file=path, assistant_only_loss=True)
    assert whole["input_ids"] == second["input_ids"]
    assert scored(whole) == scored(first) + scored(second)


def test_other_forms_of_a_chat(packtrain, data, tmp_path):
    turns = [{"from": "human", "value": ASKED}, {"from": "gpt", "value": SAID}]
    with (tmp_path / "chats.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["messages"], [json.dumps(chat(ASKED, SAID)["messages"])]])
    files = [
        data(chat(ASKED, SAID) | {"prompt": ASKED}, name="usual.jsonl"),
        data({"conversations": turns}, name="sharegpt.jsonl"),
        tmp_path / "chats.csv",
    ]
    usual, *others = (tokens(examples(packtrain, train_file=file)) for file in files)
    assert others == [usual, usual]


@pytest.mark.parametrize(
    ("row", "flags", "expected"),
    [
        ({"question": ASKED, "answer": SAID, "id": 3}, {}, (ASKED, SAID)),
        ({"Instruction": ASKED, "input": "", "Response": SAID}, {}, (ASKED, SAID)),
        (
            ALPACA,
            {"text_template": "{instruction}\\n{input}"},
            (f"{ASKED}\n{ALPACA['input']}", SAID),
        ),
        (ALPACA | {"text": "All of it ."}, {"text_column_name": "text"}, ("All of it .", None)),
        ({"a": ASKED, "b": SAID}, {"prompt_column": "b", "completion_column": "a"}, (SAID, ASKED)),
        (
            {"prompt": ASKED, "output": SAID},
            {"prompt_column": "prompt", "completion_column": ""},
            (ASKED, None),
        ),
    ],
)
def test_columns(packtrain, data, row, flags, expected):
    (shown,) = examples(packtrain, train_file=data(row), model_name_or_path=None, **flags)
    assert (shown.get("prompt") or shown["text"], shown.get("completion")) == expected


@pytest.mark.parametrize(
    "row", [ALPACA, {"first": ASKED, "second": SAID}, {"prompt": ASKED, "chosen": SAID}]
)
def test_no_text_is_dropped_on_a_guess_and_each_reading_works(packtrain, data, row):
    path = data(row)
    error = refuses(packtrain, f"{path}:1: several columns", train_file=path).error
    found = []
    for reading in error.split("To say what you mean, add ")[1].split(", or "):
        words = shlex.split(re.sub(" (for|to join) [a-z ]*$", "", reading))
        run = packtrain("inspect", "clm", "--train_file", path, *words)
        (shown,) = parse_lines(run.stdout)
        found.append((shown.get("prompt") or shown["text"], shown.get("completion")))
    assert len(set(found)) == len(found) > 2
    assert any(ASKED in prompt and completion == SAID for prompt, completion in found)


def test_tokenized_rows(packtrain, data):
    padded = {
        "input_ids": [5, 6, 7, 0],
        "attention_mask": [1, 1, 1, 0],
        "labels": [-100, -100, 7, 0],
    }
    assert tokens(examples(packtrain, train_file=data(padded, {"input_ids": [5, 6, 7]}))) == [
        {"input_ids": [5, 6, 7], "labels": [-100, -100, 7]},
        {"input_ids": [5, 6, 7], "labels": [-100, 6, 7]},
    ]


def test_cuts(packtrain, data):
    path = data({"prompt": ASKED, "completion": SAID})
    settings = {"train_file": path, "model_name_or_path": FIXTURES / "gemma3"}
    (whole,) = examples(packtrain, **settings)
    ids, labels = whole["input_ids"], whole["labels"]
    limit = len(ids) - 3
    (right,) = examples(packtrain, **settings, max_seq_length=limit)
    assert (right["input_ids"], right["labels"]) == (ids[:-3], labels[:-3])
    (left,) = examples(packtrain, **settings, max_seq_length=limit, truncation_side="left")
    assert (left["input_ids"], scored(left)) == (ids[:1] + ids[4:], scored(whole))
    (everything,) = examples(packtrain, **settings, completion_only_loss=False)
    assert scored(everything) == ids[1:]
    settings |= {"train_file": None, "test_file": data({"prompt": ASKED}, name="test.jsonl")}
    (prompt,) = examples(packtrain, **settings)
    (end,) = examples(packtrain, **settings, max_seq_length=4)
    assert end["input_ids"] == ids[:1] + prompt["input_ids"][-3:]


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ({"prompt": "The rain in "}, {"prompt": "The rain in ", "completion": "the port"}),
        (chat("Who?"), chat("Who?", "Marta.")),
    ],
)
def test_an_answer_in_a_test_file_leaves_the_prompt_as_it_is(packtrain, data, asked, answered):
    prompt, whole = examples(packtrain, test_file=data(asked, answered))
    assert not scored(prompt) and scored(whole)
    assert whole["input_ids"] == prompt["input_ids"] + scored(whole)


PAIR = {"prompt": "Who?", "completion": "Marta."}


def test_rows_with_an_empty_side(packtrain, data):
    run = inspect(packtrain, train_file=data(PAIR, {"prompt": "Who?"}, {"completion": "Marta."}))
    assert [row["line"] for row in parse_lines(run.stdout)] == [1, 3]
    assert (
        ":2: the completion is empty" in run.warnings and ":3: the prompt is empty" in run.warnings
    )


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (
            [PAIR, PAIR | {"prompt": ASKED * 3}],
            {"max_length": 20},
            ":2: the completion is wholly cut",
        ),
        ([PAIR | {"completion": " "}], {}, ": no row has a completion"),
        ([PAIR], {"assistant_only_loss": True}, ":1: --assistant_only_loss needs chats"),
        ([{"text": SAID}], {"assistant_only_loss": True}, ":1: --assistant_only_loss needs chats"),
        ([{"instruction": ASKED, "instances": [ALPACA]}] * 2, {}, ":1: found no completions"),
        ([PAIR | {"prompt": chat("Who?")["messages"]}], {}, ":1: the prompt and the completion"),
        ([chat("Who?"), {"messages": []}], {}, ':2: "messages" must be a list of messages'),
        (
            [{"dialog": str(chat("Who?")["messages"])[:-2]}],
            {},
            ':1: "dialog" must be a list of messages',
        ),
        ([chat("Who?"), chat("Who?", 3)], {}, ':2: message 2 of "messages" has no text'),
        ([{"messages": [{"role": "User", "content": "Who?"}]}], {}, ":1: message 1 has the role"),
        ([chat("Who?")], {"assistant_only_loss": True}, ":1: no token of this row is scored"),
        ([chat("Who?")], {"env": {}}, ":1: a chat template is Jinja"),
        ([chat("Who?")], {"model_name_or_path": FIXTURES / "gemma3"}, ":1: the model has no chat"),
        ([{"input_ids": [5, 6], "labels": [5, 999]}], {}, ':1: item 2 of "labels" must be a token'),
    ],
)
def test_bad_rows(packtrain, data, rows, flags, message):
    path = data(*rows)
    refuses(packtrain, f"{path}{message}", train_file=path, **flags)


REWRITES = "{% for m in messages %}{{ m.content }}{{ '!' if loop.last }}{% endfor %}"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ raise_exception('Too short') }}", "refuses this chat: Too short"),
        ("\n{% for m in messages %}", "line 2 of the chat template is not valid Jinja"),
        ("{{ messages.__class__.__name__ }}", "SecurityError"),
        ("{{ dict.clear(messages[0]) }}", "SecurityError"),
        ("{{ namespace(__html__=1) }}", "SecurityError"),
        (REWRITES, "rewrites earlier turns"),
    ],
)
def test_bad_templates(packtrain, data, text, template, message):
    path = data(chat("Who?", "Marta."))
    flags = {"chat_template_path": text(template), "assistant_only_loss": True}
    refuses(packtrain, f"{path}:1: ", message, train_file=path, **flags)


def test_an_encoder_is_refused(packtrain, data):
    refuses(packtrain, "clm needs", train_file=data(PAIR), model_name_or_path=BERT)
    scratch = {"model_name_or_path": None, "model_type": "bert", "tokenizer_name": LLAMA}
    refuses(packtrain, "--model_type: bert", train_file=data(PAIR), **scratch)


def test_a_chat_that_python_printed_is_a_chat(packtrain, data):
    row = chat(ASKED, SAID)
    printed = data({"dialog": str(row["messages"])}, name="printed.json")
    found, expected = (
        examples(packtrain, model_name_or_path=LLAMA, train_file=file)
        for file in (printed, data(row))
    )
    assert tokens(found) == tokens(expected)
