"""What the tests of qa share."""

from harness import FIXTURES, Weights

QUESTIONS = {
    "train_file": FIXTURES / "training/train.qa.jsonl",
    "max_seq_length": 32,
    "doc_stride": 10,
    "version_2_with_negative": True,
}
SHIFTS = (
    "qa_outputs.bias",
    "classifier.bias",
    "layer.1.output.LayerNorm.bias",
    "layer.1.output_layer_norm.bias",
)


def without_shifts(weights: Weights) -> Weights:
    """Those biases move all of a window's logits alike, so their true gradient is zero."""
    return {name: value for name, value in weights.items() if not name.endswith(SHIFTS)}
