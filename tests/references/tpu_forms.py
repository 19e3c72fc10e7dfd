"""Writes tests/fixtures/targets/forms.txt: the forms of operations that a TPU's programs may have.

Those that libtpu has compiled stay. The others are what JAX emits for a TPU from the functions
below, which needs neither libtpu nor a chip. To allow a new form, add a function that has it.
Runs with requirements/jax.txt.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from operation_forms import LIST, forms_of, parse, read_list

COMPILED = "libtpu"
HEADER = """\
# Written by tests/references/tpu_forms.py. Each line has a source and a form.
# libtpu: in the programs of the first release, which libtpu 0.0.55 or 0.0.17 compiled.
# jax NAME: JAX emits it for a TPU from that function of the script. libtpu has not seen it from us.
# jax, as partitions: the same but for channel_handle and use_global_device_ids, which JAX adds as
# it has no replicas any more.
"""

FLOATS = (jnp.float32, jnp.bfloat16)
INTEGERS = (jnp.int32, jnp.uint32)
NUMBERS = (*FLOATS, *INTEGERS)
ALL = (*NUMBERS, jnp.bool_)

Array = Any


def arithmetic(x: Array) -> Array:
    return x + x, x - x, x * x, lax.div(x, x), lax.rem(x, x), lax.max(x, x), lax.min(x, x)


def signs(x: Array) -> Array:
    return -x, lax.abs(x), lax.sign(x), lax.clamp(x, x, x)


def functions(x: Array) -> Array:
    smooth = (lax.exp, lax.expm1, lax.log, lax.log1p, lax.tanh, lax.sqrt, lax.rsqrt)
    return [each(x) for each in (*smooth, lax.floor, lax.ceil, lax.is_finite)], lax.pow(x, x)


def rotation(x: Array) -> Array:
    return lax.sin(x), lax.cos(x)


def logic(x: Array) -> Array:
    return x & x, x | x, x ^ x, ~x


def shifts(x: Array) -> Array:
    return lax.shift_left(x, x), lax.shift_right_logical(x, x)


def comparisons(x: Array) -> Array:
    compare = (lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge)
    return [lax.select(each(x, x), x, x) for each in compare]


def conversions(x: Array) -> Array:
    return [x.astype(dtype) for dtype in ALL]


def shaping(x: Array) -> Array:
    padded = lax.pad(x, jnp.zeros((), x.dtype), [(1, 1, 0), (0, 0, 0)])
    return x.T, x.reshape(-1), x[1:3], padded, lax.broadcast(x, (2,)), lax.concatenate([x, x], 0)


def counting(x: Array) -> Array:
    return lax.iota(x.dtype, 4)


def reductions(x: Array) -> Array:
    return lax.reduce_sum(x, (0,)), lax.reduce_max(x, (0,)), lax.reduce_min(x, (0,))


def dynamic_slices(x: Array) -> Array:
    starts = [(jnp.zeros((), dtype),) * 2 for dtype in INTEGERS]
    return [lax.dynamic_update_slice(x, lax.dynamic_slice(x, at, (2, 2)), at) for at in starts]


def rows(x: Array) -> Array:
    places = jnp.arange(8)
    return x[places], x.at[places].set(x), x.at[places].add(x)


def products(x: Array) -> Array:
    """With and without batch axes and summed axes; bf16 also with an f32 result."""
    precision = lax.Precision.HIGHEST if x.dtype == jnp.float32 else lax.Precision.DEFAULT
    return [
        lax.dot_general(x, x, ((summed, summed), (batch, batch)), precision, result)
        for summed in ((), (1,))
        for batch in ((), (0,))
        for result in (x.dtype, jnp.float32)
    ]


def loop(x: Array) -> Array:
    return lax.while_loop(lambda s: s[0] < 3, lambda s: (s[0] + 1, s[1].T), (jnp.int32(0), x))


def branches(x: Array) -> Array:
    return lax.cond(x[0, 0] > x[0, 1], lambda: x, lambda: x.T)


def barrier(x: Array) -> Array:
    return lax.optimization_barrier(x)


def donation(x: Array) -> Array:
    return x.T


FUNCTIONS: dict[Callable[[Array], Array], tuple[Any, ...]] = {
    donation: ALL,
    shaping: ALL,
    conversions: ALL,
    comparisons: ALL,
    arithmetic: NUMBERS,
    signs: (*FLOATS, jnp.int32),
    functions: FLOATS,
    rotation: FLOATS,
    logic: (*INTEGERS, jnp.bool_),
    shifts: INTEGERS,
    counting: NUMBERS,
    reductions: NUMBERS,
    dynamic_slices: ALL,
    rows: NUMBERS,
    products: FLOATS,
    loop: ALL,
    branches: ALL,
    barrier: ALL,
}


def emitted_forms() -> Iterator[tuple[str, str]]:
    for function, dtypes in FUNCTIONS.items():
        jitted = jax.jit(function, donate_argnums=(0,) if function is donation else ())
        for dtype in dtypes:
            export = jax.export.export(jitted, platforms=["tpu"])
            text = export(jax.ShapeDtypeStruct((8, 8), dtype)).mlir_module()
            yield from ((form, f"jax {function.__name__}") for form in forms_of(parse(text)))


def gathering_forms() -> Iterator[tuple[str, str]]:
    """Of weights in bf16. libtpu has compiled this form over replicas in f32 and i32."""
    mesh, split = jax.sharding.AbstractMesh((8,), ("devices",)), jax.P("devices")
    gather = jax.shard_map(
        lambda x: lax.all_gather(x, "devices", tiled=True),
        mesh=mesh,
        in_specs=split,
        out_specs=split,
    )
    shape = jax.ShapeDtypeStruct((8, 8), jnp.bfloat16, sharding=jax.NamedSharding(mesh, split))
    text = jax.export.export(jax.jit(gather), platforms=["tpu"])(shape).mlir_module()
    for form in forms_of(parse(text)):
        if form.startswith("stablehlo.all_gather"):
            addressing = r", channel_handle: \w+<[^>]*>|, use_global_device_ids: \w+"
            yield re.sub(addressing, "", form), "jax, as partitions"


def list_text() -> str:
    sources = {form: source for form, source in read_list().items() if source == COMPILED}
    for form, source in (*emitted_forms(), *gathering_forms()):
        sources.setdefault(form, source)
    return HEADER + "".join(f"{sources[form]}\t{form}\n" for form in sorted(sources))


if __name__ == "__main__":
    LIST.write_text(list_text())
