"""A run that the first release wrote. Its README.md has the command."""

from harness import FIXTURES

OLD = FIXTURES / "cut-at-128"
OLD_COMMAND = {
    "model_name_or_path": OLD / "model",
    "train_file": OLD / "train.csv",
    "validation_file": OLD / "train.csv",
    "test_file": OLD / "test.csv",
    "sample_submission": OLD / "sample.csv",
    "per_device_train_batch_size": 4,
    "max_steps": 6,
    "save_steps": 3,
    "learning_rate": 0.001,
}
