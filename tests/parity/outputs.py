"""Runs the stored cases, and reads what packtrain leaves."""

import json

import pytest
import records
import stored_cases

# Trainer runs on one CPU device, and the global batch must be the same.
DEVICE = "--device=cpu"


def cases_of(task):
    cases = stored_cases.load().values()
    return [pytest.param(case, id=case.name) for case in cases if case.task == task]


def train(packtrain, case, folder, *flags):
    """Returns the output folder."""
    start, output = case.assemble(folder / "start"), folder / "output"
    folders = f"--model_name_or_path={start}", f"--output_dir={output}"
    packtrain(case.task, *folders, *case.file_flags(), *case.flags, "--do_train", DEVICE, *flags)
    return output


def predict(packtrain, model, file, output, *flags):
    files = f"--model_name_or_path={model}", f"--test_file={file}", f"--output_dir={output}"
    packtrain("predict", *files, DEVICE, *flags)
    return records.read(output / "predictions.jsonl")


def read_results(folder):
    return json.loads((folder / "all_results.json").read_bytes())


def load_model(model_class, folder):
    """Fails on any missing, unexpected or misshapen tensor."""
    model, report = model_class.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    assert model.config.architectures == [type(model).__name__]
    return model
