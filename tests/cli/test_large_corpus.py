"""A corpus stays on disk, and its cache holds no padding. Nothing here is compiled."""

import os
import resource

import pytest
from harness import BERT, flags, parse_lines

MIB = 1 << 20


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer reserves terabytes")
def test_a_corpus_larger_than_the_memory_cap(packtrain, tmp_path):
    """The cap counts what is allocated, and not mapped files. Each core adds a thread's stack."""

    def cap():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        resource.setrlimit(resource.RLIMIT_DATA, (32 * MIB, 32 * MIB))

    rows, line = 1_000_000, "the old Red".ljust(49) + "\n"
    path = tmp_path / "corpus.txt"
    path.write_text(line * rows)
    settings = {"model_name_or_path": BERT, "train_file": path, "cache_dir": tmp_path}
    arguments = flags(**settings, line_by_line=True, max_seq_length=512, max_train_samples=1)
    (row,) = parse_lines(packtrain("inspect", "mlm", *arguments, preexec_fn=cap).stdout)
    assert len(row["input_ids"]) == 5
    (entry,) = tmp_path.glob("packtrain/tokens/*")
    assert 0 < entry.stat().st_size - rows * (3 * 4 + 16) < 1000
