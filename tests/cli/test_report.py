"""report.html, the model card and TensorBoard's events, as their own readers see them."""

import html.parser
import re
import shutil
import subprocess

import pytest
from harness import DEV, ROOT, TRAIN
from huggingface_hub import ModelCard
from huggingface_hub.utils import filter_repo_objects
from markdown_it import MarkdownIt
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

MARKUP = "<img src=x> --> *a* `b` [c](d) | &amp; \\ ```: #'\"$(e)"
WATCHED = {
    "validation_file": DEV,
    "eval_strategy": "steps",
    "eval_steps": 4,
    "logging_steps": 2,
    "save_steps": 4,
    "report_to": "tensorboard",
}


class Page(html.parser.HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.texts = [], []
        self.source = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def curve(self, title):
        """The points of a chart's first line, in percent from the top left."""
        path = re.search(f'aria-label="{title} by update".*?<path d="M(.*?)"', self.source, re.S)
        return [tuple(map(float, point.split())) for point in path[1].split("L")]


def read_card(folder):
    card = ModelCard.load(folder / "README.md")
    return card.data, MarkdownIt().enable("table").parse(card.text)


def texts_of(tokens):
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for parts in inlines for part in parts} <= {"text", "softbreak"}
    return ["".join(part.content for part in parts) for parts in inlines]


def read_scalars(folder):
    """As the server's reader and the one for scripts agree on them."""
    plain = EventAccumulator(str(folder)).Reload()
    served = plugin_event_accumulator.EventAccumulator(str(folder)).Reload()
    scalars = {tag: plain.Scalars(tag) for tag in plain.Tags()["scalars"]}
    for tag, events in scalars.items():
        assert [event.step for event in served.Tensors(tag)] == [event.step for event in events]
    return {tag: [(event.step, event.value) for event in events] for tag, events in scalars.items()}


def assert_board_has_history(run, folder):
    scalars = read_scalars(folder)
    for tag in ("train/loss", "train/grad_norm", "train/learning_rate", "eval/loss", "eval/f1"):
        key = tag.removeprefix("train/").replace("/", "_")
        steps, values = zip(*scalars[tag], strict=True)
        assert list(steps) == run.logged(key, "step")
        assert values == pytest.approx(run.logged(key), rel=1e-6)
    assert [step for step, _ in scalars["train/epoch"]] == [2, 4, 6, 8, 10]
    assert [step for step, _ in scalars["train/train_loss"]] == [10]


@pytest.fixture(scope="module")
def run(packtrain):
    return packtrain.train(token="hf_secret", **WATCHED)


def test_tensorboard(run):
    (folder,) = (run.folder / "runs").iterdir()
    assert re.fullmatch(r"[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_.+", folder.name)
    assert_board_has_history(run, folder)
    served = plugin_event_accumulator.EventAccumulator(str(folder)).Reload()
    assert b'"eval_steps": 4' in served.Tensors("args/text_summary")[0].tensor_proto.string_val[0]
    assert served.SummaryMetadata("args/text_summary").plugin_data.plugin_name == "text"


def test_report(run):
    page = Page(run.folder)
    for part in ("finished", "Scores per label", "Confusion matrix ", "Worst examples "):
        assert part in page.texts
    assert f"{run.results['eval_accuracy']:.4f}" in page.texts
    assert f"{run.stats['real_tokens']:,}" in page.texts
    for title in ("Loss", "Learning rate", "Gradient norm", "Tokens a second", "Occupancy"):
        assert [x for x, _ in page.curve(title)] == list(range(10, 101, 10))
    assert [y for _, y in page.curve("Learning rate")] == list(range(0, 100, 10))
    assert [x for x, _ in page.curve("Scores")] == [40, 80, 100]
    assert '"refresh"' not in page.source


def test_card(run):
    data, tokens = read_card(run.folder)
    assert (data.library_name, data.pipeline_tag) == ("transformers", "token-classification")
    assert data.base_model is None  # a folder is not a name on the hub
    assert sorted(data.metrics) == ["accuracy", "f1", "precision", "recall"]
    texts = texts_of(tokens)
    assert texts[texts.index("accuracy") + 1] == f"{run.results['eval_accuracy']:.4f}"
    assert texts[texts.index("Training examples") + 1] == "38"
    assert texts[texts.index("Validation examples") + 1] == "13"
    command = [token.content for token in tokens if token.type == "fence"][-1]
    assert command.startswith("packtrain ner ") and "--eval_steps 4" in command
    assert any(text.endswith(", ".join(run.labels)) for text in texts)


def test_the_documented_upload_leaves_out_examples_and_checkpoints(run):
    patterns = re.findall(r"--exclude '?([^\s']+)", (ROOT / "docs/reports.md").read_text())
    files = [str(path.relative_to(run.folder)) for path in run.folder.rglob("*") if path.is_file()]
    kept = set(filter_repo_objects(files, ignore_patterns=patterns))
    assert {"README.md", "config.json", "model.safetensors", "tokenizer.json"} <= kept
    assert not {"report.html", "checkpoint-4/optimizer.safetensors"} & kept


def test_no_file_has_the_token(run):
    files = [path for path in run.folder.rglob("*") if path.is_file()]
    assert [path for path in files if b"hf_secret" in path.read_bytes()] == []


@pytest.mark.parametrize("keeps_reports", [True, False])
def test_a_resumed_run_has_each_point_once(run, packtrain, tmp_path, keeps_reports):
    """As after a crash, the reports are ahead of the checkpoint."""
    folder = shutil.copytree(run.folder, tmp_path / "out")
    for name in ("checkpoint-8", "checkpoint-10", *([] if keeps_reports else ["runs"])):
        shutil.rmtree(folder / name)
    for name in ("packtrain_state.json", *([] if keeps_reports else ["report.html"])):
        (folder / name).unlink()
    resumed = packtrain.train(output_dir=folder, **WATCHED)
    assert "after update 4" in resumed.stderr
    (board,) = (folder / "runs").iterdir()
    assert_board_has_history(resumed, board)
    losses = Page(folder).curve("Loss")
    if keeps_reports:
        assert losses == Page(run.folder).curve("Loss")
    else:
        assert [x for x, _ in losses] == [20, 40, 50, 60, 70, 80, 90, 100]


def test_the_curves_of_an_unfinished_run_fill_their_charts(packtrain):
    page = Page(packtrain.train(max_steps=10**7, max_time=1).folder)
    assert "stopped" in page.texts
    assert page.curve("Loss")[-1][0] > 99


def test_runs_that_share_a_logging_dir(packtrain, tmp_path):
    packtrain.train(logging_dir=tmp_path, learning_rate=1e-3, **WATCHED)
    second = packtrain.train(env={"TENSORBOARD_LOGGING_DIR": tmp_path}, **WATCHED)
    scored = packtrain.ner(
        model_name_or_path=second.folder,
        validation_file=DEV,
        report_to="tensorboard",
        logging_dir=tmp_path,
    )
    assert not (second.folder / "runs").exists()
    assert_board_has_history(second, tmp_path)
    (aside,) = (path for path in tmp_path.iterdir() if path.is_dir())
    assert read_scalars(aside)["eval/loss"] == [(0, pytest.approx(scored.results["eval_loss"]))]
    assert "Confusion matrix " in Page(scored.folder).texts
    assert not (scored.folder / "README.md").exists()


def test_a_log_that_cannot_be_written_is_one_warning(packtrain):
    run = packtrain.train(report_to="tensorboard", logging_dir=TRAIN / "logs", logging_steps=2)
    assert run.warnings.count("\n") == 0 and "without TensorBoard" in run.warnings


def test_users_text_stays_text(packtrain, tmp_path):
    """And the card's command, given to bash, repeats the run."""
    label = "<i>*x*|_y_`&amp;"
    data = tmp_path / "it's $(a) \x1b\\n.conll"
    data.write_text(f"<script>\tB-{label}\nשלום\tO\n\n" * 4, encoding="utf-8")
    settings = {"train_file": data, "validation_file": data, "max_steps": 2, "run_name": MARKUP}
    folder = tmp_path / "\n```\n" / MARKUP
    run = packtrain.train(output_dir=folder, learning_rate=1 / 3000, **settings)

    page = Page(run.folder)
    assert {MARKUP, label} <= set(page.texts)
    assert any("<script>" in text and "שלום" in text for text in page.texts)
    assert not {"img", "script", "link", "a"} & {tag for tag, _ in page.tags}
    assert not any("src" in names or "href" in names for _, names in page.tags)

    _, tokens = read_card(run.folder)
    assert {MARKUP, label} <= set(texts_of(tokens))
    python, _, command = (token.content for token in tokens if token.type == "fence")
    variables = {}
    exec(next(line for line in python.split("\n") if line.startswith("name = ")), variables)
    assert variables["name"] == str(run.folder)

    weights = (run.folder / "model.safetensors").read_bytes()
    shutil.rmtree(run.folder)
    script = f'packtrain() {{ "$0" "$@"; }}\n{command}'
    subprocess.run(["bash", "-c", script, packtrain.binary], env=packtrain.environment, check=True)
    assert (run.folder / "model.safetensors").read_bytes() == weights
