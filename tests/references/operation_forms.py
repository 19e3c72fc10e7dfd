"""The forms of a StableHLO program's operations: names, element types and kinds of attributes.

Sizes, axes and values are no part of a form, so programs can change while their forms stay.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path

from jax.interpreters import mlir
from jaxlib.mlir import ir

LIST = Path(__file__).resolve().parents[1] / "fixtures/targets/forms.txt"

# These pass on any number of values, so each element type makes a form of its own.
CARRIERS = {
    "func.call",
    "func.return",
    "stablehlo.case",
    "stablehlo.if",
    "stablehlo.optimization_barrier",
    "stablehlo.return",
    "stablehlo.while",
}
DEFAULTS = {"false", "[<precision DEFAULT>, <precision DEFAULT>]"}
CONTEXT = mlir.make_ir_context()


def parse(text: str) -> ir.Module:
    """Raises ir.MLIRError unless StableHLO's verifier takes the program."""
    return ir.Module.parse(text, CONTEXT)


@cache
def element(kind: ir.Type) -> str:
    """With a ? for each size that is not fixed."""
    return re.sub(r"^tensor<|(?<=[<x])\d+x|>$", "", str(kind))


def elements(values: Iterable[ir.Value]) -> str:
    """Neighbours of one type count once, as concatenate and dynamic_slice take any number."""
    return ", ".join(name for name, _ in groupby(element(value.type) for value in values))


@cache
def attribute_kind(attribute: ir.Attribute) -> str:
    text = str(attribute)
    if text.startswith("dense<"):
        return "dense"
    text = re.sub(r"(?<=array<i64):[^>]*| = \[[\d, ]*\]|(?<![\w])-?\d+ : | = -?\d+", "", text)
    return re.sub(r"@\S+", "symbol", text).replace("#stablehlo.", "").replace("#stablehlo", "")


def attributes(named: ir.OpAttributeMap | ir.DictAttr) -> str:
    """Without those that only spell out the default, or what follows from the element types."""
    kinds = {each.name: attribute_kind(each.attr) for each in (named[i] for i in range(len(named)))}
    kept = [
        f"{name}: {kind}"
        for name, kind in sorted(kinds.items())
        if kind not in DEFAULTS and (name != "compare_type" or "TOTALORDER" in kind)
    ]
    return " {" + ", ".join(kept) + "}" if kept else ""


def children(operation: ir.Operation) -> Iterator[ir.Operation]:
    for region in operation.regions:
        for block in region.blocks:
            yield from (child.operation for child in block.operations)


def argument_forms(function: ir.Operation) -> Iterator[str]:
    marks = function.attributes.get("arg_attrs")
    for index, argument in enumerate(function.regions[0].blocks[0].arguments):
        own = attributes(ir.DictAttr(ir.ArrayAttr(marks)[index])) if marks else ""
        yield f"argument {element(argument.type)}{own}"


def forms_within(parent: ir.Operation) -> Iterator[str]:
    for operation in children(parent):
        name = operation.name
        if name == "func.func":
            yield from argument_forms(operation)
        elif name in CARRIERS:
            rest = attributes(operation.attributes)
            for value in (*operation.operands, *operation.results):
                yield f"{name} {element(value.type)}{rest}"
        else:
            form = f"{name} ({elements(operation.operands)}) -> {elements(operation.results)}"
            if operation.regions:  # how it combines two elements
                form += " [" + ", ".join(child.name for child in children(operation)) + "]"
            yield form + attributes(operation.attributes)
        yield from forms_within(operation)


def forms_of(module: ir.Module) -> set[str]:
    return set(forms_within(module.operation))


def read_list() -> dict[str, str]:
    """The forms that a TPU's programs may have, each with its source."""
    lines = (line for line in LIST.read_text().splitlines() if not line.startswith("#"))
    return {form: source for source, form in (line.split("\t") for line in lines)}
