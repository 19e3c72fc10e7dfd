"""What can be known of the accelerators' programs without their compilers."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import stablehlo

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/references"))

import tpu_forms  # noqa: E402
from operation_forms import LIST, forms_of, parse, read_list  # noqa: E402

# Of May 2024, a year before libtpu 0.0.17.
OLD_VERSION = "1.0.0"
ALLOWED = read_list()

stablehlo.register_stablehlo_passes()


def is_old_enough(module):
    """A plugin also lowers chlo first, which has no versions."""
    lowering = "builtin.module(func.func(chlo-legalize-to-stablehlo))"
    passmanager.PassManager.parse(lowering, module.context).run(module.operation)
    try:
        return bool(stablehlo.serialize_portable_artifact(module, OLD_VERSION))
    except ValueError:
        return False


def faults(text, platform):
    try:
        module = parse(text)
    except ir.MLIRError as error:
        return [f"invalid: {str(error)[:500]}"]
    found = ["a custom call"] if "custom_call" in text else []
    if platform == "tpu":
        found += [f"not on the list: {form}" for form in sorted(forms_of(module) - ALLOWED.keys())]
    return found if is_old_enough(module) else [*found, f"too new for {OLD_VERSION}"]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    build = Path(os.environ.get("PACKTRAIN", ROOT / "build/packtrain")).parent
    subprocess.run([build / "tests/targets_texts", folder], check=True)
    return folder


@pytest.mark.parametrize("target", ["tpu-1", "tpu-8", "cuda-8"])
def test_the_programs_have_no_faults(programs, target):
    paths = {path.read_text(): path for path in sorted(programs.glob(f"{target} *.mlir"))}
    assert paths
    platform = target.split("-")[0]
    found = {fault: path.name for text, path in paths.items() for fault in faults(text, platform)}
    assert not found, "\n".join(f"{name}: {fault}" for fault, name in found.items())


def test_the_list_has_only_what_jax_emits_beside_what_libtpu_compiled():
    assert LIST.read_text() == tpu_forms.list_text(), "run tests/references/tpu_forms.py"
    compiled = "\n".join(form for form, source in ALLOWED.items() if source == tpu_forms.COMPILED)
    assert hashlib.sha256(compiled.encode()).hexdigest()[:16] == "a90197925c785d80"


def program(operation, given="4xf32", result=None):
    given, result = f"tensor<{given}>", f"tensor<{result or given}>"
    return f"""func.func @main(%x: {given}) -> {result} {{
      %y = {operation} : ({given}) -> {result}
      return %y : {result}
    }}"""


SINE = '"stablehlo.sine"(%x)'
CALL = '"stablehlo.custom_call"(%x) {call_target_name = "product"}'
ACCURATE = """"stablehlo.exponential"(%x) {result_accuracy =
    #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<HIGHEST>>}"""


@pytest.mark.parametrize(
    ("text", "platform", "expected"),
    [
        (program(SINE), "tpu", []),
        (program(SINE, "7x9xbf16"), "tpu", []),
        (program(SINE, "4xf16"), "cuda", []),
        (program(SINE, "4xf16"), "tpu", ["argument f16", "return f16", "sine (f16) -> f16"]),
        (program(SINE, "?xf32"), "tpu", ["argument ?xf32", "return ?xf32", "sine (?xf32)"]),
        (program('"stablehlo.cbrt"(%x)'), "tpu", ["not on the list: stablehlo.cbrt"]),
        (program(SINE + " {hint = 1}"), "tpu", ["sine (f32) -> f32 {hint: i64}"]),
        (program(CALL), "tpu", ["a custom call", "not on the list: stablehlo.custom_call"]),
        (program(CALL), "cuda", ["a custom call"]),
        (program('"stablehlo.reshape"(%x)', result="5xf32"), "cuda", ["invalid"]),
        (program(ACCURATE), "cuda", ["too new"]),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_each_check_can_fail(text, platform, expected):
    found = faults(text, platform)
    assert len(found) == len(expected), found
    assert all(part in fault for part, fault in zip(expected, found, strict=True)), found


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("precision DEFAULT", "precision HIGH", "precision HIGH"),
        ('%c = "stablehlo.add"', '%c = "stablehlo.multiply"', "[stablehlo.multiply"),
    ],
)
def test_a_form_has_its_precision_and_its_way_of_combining(programs, old, new, fault):
    text = (programs / "tpu-8 ner bert step.mlir").read_text()
    assert any(fault in each for each in faults(text.replace(old, new), "tpu"))
