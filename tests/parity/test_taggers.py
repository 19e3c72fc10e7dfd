"""The token head on every family, and a published tagger, live against Transformers."""

import conll
import peer
import pytest
import score
import transformers
from outputs import cases_of, load_model, predict, read_results, train


@pytest.mark.parametrize("case", cases_of("ner"))
def test_transformers_gets_our_loss_from_the_output(case, packtrain, tmp_path):
    output = train(packtrain, case, tmp_path, "--do_eval")
    load_model(transformers.AutoModelForTokenClassification, output)
    flags = [f"--model_name_or_path={output}", f"--output_dir={tmp_path}", *case.file_flags()]
    # In a single batch, Trainer's mean of batch means is the mean over scored items.
    expected = peer.build_trainer("ner", [*flags, "--per_device_eval_batch_size=100"]).evaluate()
    for key in ("eval_loss", "eval_f1", "eval_accuracy"):
        assert read_results(output)[key] == pytest.approx(expected[key], rel=1e-4), key


def test_a_published_tagger_predicts_the_same(data, packtrain, tmp_path):
    model, file = "dslim/bert-base-NER", tmp_path / "words.conll"
    sentences = conll.read(data / "wnut17/emerging.dev.conll")[::16]
    conll.write(file, [conll.Sentence(sentence.words, []) for sentence in sentences])
    expected = score.predict(model, sentences)
    assert {"B-PER", "I-PER", "B-LOC"} <= {tag for tags in expected for tag in tags}
    assert [row["tags"] for row in predict(packtrain, model, file, tmp_path / "out")] == expected
