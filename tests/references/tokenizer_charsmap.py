"""Builds small normalization tables in SentencePiece's format, for the other tokenizer scripts."""

import struct
from collections.abc import Mapping


def charsmap(rules: Mapping[str, str]) -> bytes:
    """A double-array trie that gives each node a block of 256 units, then the replacements."""
    blocks = {b"": 1}
    units = {0: 256 << 10}
    pool = b""
    for source, target in rules.items():
        key = source.encode()
        for size in range(1, len(key) + 1):
            block = blocks.setdefault(key[:size], len(blocks) + 1)
            at = blocks[key[: size - 1]] * 256 + key[size - 1]
            units.setdefault(at, (at ^ block * 256) << 10 | key[size - 1])
        units[at] |= 1 << 8
        units[block * 256] = 1 << 31 | len(pool)
        pool += target.encode() + b"\0"
    count = (len(blocks) + 1) * 256
    return struct.pack(f"<{count + 1}I", 4 * count, *(units.get(i, 0) for i in range(count))) + pool
