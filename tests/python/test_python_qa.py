"""Questions and contexts from Python."""

import numpy as np
import packtrain
import pytest
from python_samples import BERT, rounded

CONTEXT = "Åse and Ola went from Lima to Oslo in the rain , and then home again"
ROWS = [
    {"question": question, "context": CONTEXT, "answers": {"text": [text], "answer_start": [start]}}
    for question, text, start in (("Who?", "Ola", 8), ("Where?", "Oslo", 30))
]


def test_a_model_learns_and_answers_questions(tmp_path):
    seen = []
    result = packtrain.train(
        "qa",
        BERT,
        ROWS,
        ROWS,
        compute_metrics=lambda prediction: seen.extend(prediction) or {},
        output_dir=tmp_path,
        device="cpu",
        max_seq_length=24,
        max_steps=150,
        learning_rate=0.01,
    )
    assert result.metrics["eval_exact_match"] == 100
    logits, positions = seen
    assert logits.shape[:2] == positions.shape and len(positions) == 2 < positions.shape[1]
    picked = np.take_along_axis(logits, positions[..., None], 2)[..., 0]
    loss = np.mean(np.log(np.exp(logits.astype(float)).sum(2)) - picked)
    assert loss == pytest.approx(result.metrics["eval_loss"], abs=1e-5)
    with result.model as model:
        both = model.predict(question=["Who?", "Where?"], context=CONTEXT)
        spans = [(row["text"], row["start"], row["end"]) for row in both]
        assert spans == [("Ola", 8, 11), ("Oslo", 30, 34)]
        assert rounded(model.predict(ROWS)) == rounded(both)
        assert rounded(model.predict([("Who?", CONTEXT), ("Where?", CONTEXT)])) == rounded(both)
        assert model.predict(question="Who?", context=CONTEXT)["text"] == "Ola"
        assert model.predict(ROWS[1])["text"] == "Oslo"
        assert model.predict("Who?", context=CONTEXT)["text"] == "Ola"
        each = model.predict(question="Who?", context=[CONTEXT] * 2)
        assert [(row["text"], row["start"]) for row in each] == [("Ola", 8)] * 2
        for half in ({"question": "Who?"}, {"inputs": "Who?"}):
            with pytest.raises(packtrain.InputError, match="both question and context"):
                model.predict(**half)
        with pytest.raises(packtrain.InputError, match="2 items, but context has 1"):
            model.predict(question=["Who?", "Where?"], context=[CONTEXT])
