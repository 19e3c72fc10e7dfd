"""Has packtrain ($PACKTRAIN) and Transformers translate the same Multi30k lines, on the CPU.

Each runs in a process of its own, after an unmeasured line that fetches the model and warms the
file cache. Transformers takes batches of 32. The time of generating leaves out loading and
compiling; wall time covers the whole process. An untimed run with the targets gives our scores,
which are set beside those that sacrebleu and rouge-score give to the same texts.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import arguments
import markdown
import records
from jobs import MULTI30K, TRANSLATION_PREFIX
from sides import BENCH, OURS, Result, Side, measure

MODELS = ("google-t5/t5-small", "google/flan-t5-small")
MAX_LENGTH = 128
PEER = Side("Transformers", (sys.executable, str(BENCH / "peer_generate.py")))
ROWS = (  # the title, the key and the decimals
    ("Generating, s", "predict_runtime", 1),
    ("Peak memory, MiB", "peak_mib", 0),
    ("Wall time, s", "wall_seconds", 1),
)


def format_table(title: str, runs: dict[Side, list[Result]]) -> str:
    body = []
    for row, key, decimals in ROWS:
        ours, peer = (statistics.median(run[key] for run in side) for side in runs.values())
        body.append([row, f"{ours:,.{decimals}f}", f"{peer:,.{decimals}f}", f"{ours / peer:.2f}x"])
    return markdown.table([title, OURS.name, PEER.name, "Ours against it"], body)


def translate(side: Side, flags: list[str], rows: list[records.Row]) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "test.jsonl")
        records.write(file, rows)
        return measure(side, "seq2seq", [*flags, f"--test_file={file}"])


def compare_scores(flags: list[str], pairs: list[records.Row]) -> str:
    import overlap_scores  # late, so that a missing package gets its message

    ours = translate(OURS, flags, pairs)
    theirs = overlap_scores.compute(ours["texts"], [pair["target"] for pair in pairs])
    return ", ".join(
        f"{name} {ours[f'predict_{name}']:.4f} ({value:.4f})" for name, value in theirs.items()
    )


def benchmark(model: str, beams: int, pairs: list[records.Row], repeats: int) -> str:
    title = f"{model}, {'greedy' if beams == 1 else f'{beams} beams'}"
    flags = [
        f"--model_name_or_path={model}",
        f"--source_prefix={TRANSLATION_PREFIX}",
        f"--num_beams={beams}",
        f"--generation_max_length={MAX_LENGTH}",
    ]
    sources = [{"source": pair["source"]} for pair in pairs]
    runs: dict[Side, list[Result]] = {OURS: [], PEER: []}
    print(f"{title}: warming up", file=sys.stderr)
    for side in runs:
        translate(side, flags, sources[:1])
    for repeat in range(1, repeats + 1):
        for side, results in runs.items():
            print(f"{title}: {side.name}, run {repeat} of {repeats}", file=sys.stderr)
            results.append(translate(side, flags, sources))

    ours, peer = runs[OURS][0], runs[PEER][0]
    equal = sum(a == b for a, b in zip(ours["texts"], peer["texts"], strict=True))
    compiling = statistics.median(result["compile_seconds"] for result in runs[OURS])
    return (
        f"{format_table(title, runs)}\n\n"
        f"Equal texts: {equal} of {len(pairs)} ({equal / len(pairs):.1%}). Median of {repeats}. "
        f"Our wall time includes {compiling:.1f} s of compiling.\n"
        f"Our scores (and the packages'): {compare_scores(flags, pairs)}.\n"
        f"Transformers: {peer['threads']} threads, {peer['attention']} attention.\n"
    )


def main() -> None:
    parser = arguments.common_parser(__doc__)
    add = parser.add_argument
    add("--models", nargs="+", default=MODELS, help="folders or hub names (default: %(default)s)")
    add(
        "--beams",
        nargs="+",
        type=arguments.positive,
        default=[1, 4],
        help="default: 1 (greedy) and 4",
    )
    add(
        "--lines",
        type=arguments.positive,
        default=200,
        help="of the validation file (default: 200)",
    )
    parser.set_defaults(repeats=1)
    options = parser.parse_args()
    arguments.require_parts(options.data, [MULTI30K], ["transformers"])
    _, validation = MULTI30K.read(options.data)
    for model in options.models:
        for beams in options.beams:
            print(benchmark(model, beams, validation[: options.lines], options.repeats), flush=True)


if __name__ == "__main__":
    main()
