"""Writes tests/fixtures/metric/text_scores.json: BLEU, ROUGE and stems for small seeded samples.

The values come from sacrebleu, rouge-score and NLTK. A "¶" in a sample marks the end of a sentence:
rouge-score gets a newline there, and the stored text a space, so packtrain has to find it.
"""

# ruff: noqa: SIM905 (as lists, the words would take a line each)

import json
import random
from itertools import zip_longest
from pathlib import Path
from statistics import fmean
from typing import Any

import sacrebleu
from nltk.stem.porter import PorterStemmer
from rouge_score.rouge_scorer import RougeScorer

OUTPUT = Path(__file__).resolve().parents[1] / "fixtures/metric/text_scores.json"
MEASURES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
SPACES = [chr(code) for code in range(0x3001) if chr(code).isspace()]

Corpus = list[list[str]]  # each text is an output, then its references

WRITTEN: dict[str, Corpus] = {
    "equal": [["The ferry leaves at noon.", "The ferry leaves at noon."]],
    "case": [["The Ferry leaves at NOON today", "the ferry leaves at noon today"]],
    "nothing shared": [["one two three four", "five six seven eight"]],
    "no 4-gram": [["a red kite", "a red kite"], ["rain", "rain"]],
    "smoothed": [["d c b a e", "a b c d e"]],
    "all empty": [["", ""], [" \n", "..."]],
    "empty output": [["", "the tide turns"], ["we row back to the pier", "we row to the pier"]],
    "empty reference": [["a b c d", "", "a b c d e f g h i"], ["a b c d", ""]],
    "lengths as close": [["a b c d e", "a b c d e f g", "a b c"]],
    "clipped": [["the the the the the cat", "the cat the", "the the the dog", "a cat"]],
    "numbers": [["3.5 km, 1,200 m, 4-5 h, x.5 a..1 5.", "3.5 km , 1,200 m , 4 - 5 h,x . 5 a .1 5"]],
    "entities": [["&quot;a&quot; &amp;lt; b &amp;quot; c&gt;", '" a " < b & quot ; c >']],
    "hyphens": [["a well-\nknown <skipped>old harbour-\n ", "a wellknown old harbour-"]],
    "spaces": [["".join(f"w{i}{s}" for i, s in enumerate(SPACES)), "w0 w1 w2 w3 w4"]],
    "not spaces": [["a\u200bb c\ufeffd e\u180ef g h i", "a b c d e f g h i"]],
    "symbols": [["x".join(map(chr, range(33, 127))), " x ".join(map(chr, range(33, 127)))]],
    "German": [["Zwei Bären überqueren die Straße.", "Zwei Bären überqueren eine Straße."]],
    "Greek": [["το πλοίο φεύγει το μεσημέρι", "το πλοίο φεύγει το βράδυ"]],
    "Chinese": [["渡轮 中午 出发 。 🚢", "渡轮 中午 出发 。"]],
    "lower case": [["\u0130zmir at 300\u212a or \u212aelvins", "i zmir at 300k or kelvin"]],
    "stems": [["Runners were generalizing; it has ties", "runner generalized, its ha tie"]],
    "sentences": [
        [
            'Dr. Ames met J. Oke in the U.S. today.¶"Is it late?"¶It was (very late.)¶They left!',
            "They left.¶It was late, e.g. past 9.30 or so.¶Oke met Dr. Ames today",
        ]
    ],
}

PIECES = [*"ab12..,,--&'é", " ", " ", "\n", "\u00a0", "&amp;", "lt;", "<skipped>", "/"]
WORDS = "cat cats the of ran running runs boat harbour quickly quick".split()
ROOTS = "b y a at sk hop fil fizz roll tax toy syzyg agr geo conform adopt revis 19".split()
SUFFIXES = """
    s ss sses ies ied eed ed ing ated bled izing ping ying y ational tional ency ancy izer bly ally
    ationally ently ely ously ization ation ator alism iveness fulness ousness ality ivity bility
    fully logy icate ative alize icity ical ful ness al ance ence er ic able ible ant ement ment ent
    ion ou ism ate ity ous ive ize e ll
""".split()
IRREGULAR = """
    sky skies dying lying tying news howe inning innings outing outings canning cannings proceed
    exceed succeed proceeds is as ies
""".split()


def bleu(corpus: Corpus) -> float:
    outputs, *references = zip_longest(*corpus)  # None fills in for a missing reference
    return float(sacrebleu.corpus_bleu(outputs, references).score)


def rouge(corpus: Corpus) -> list[float]:
    scorer = RougeScorer(MEASURES, use_stemmer=True)
    scores = [scorer.score_multi(references, output) for output, *references in corpus]
    return [100 * fmean(score[name].fmeasure for score in scores) for name in MEASURES]


def with_ends(corpus: Corpus, end: str) -> Corpus:
    return [[line.replace("¶", end) for line in text] for text in corpus]


def case(name: str, corpus: Corpus, with_rouge: bool = True) -> dict[str, Any]:
    texts = with_ends(corpus, " ")
    result = {"name": name, "texts": texts, "bleu": round(bleu(texts), 11)}
    if with_rouge:
        result["rouge"] = [round(value, 11) for value in rouge(with_ends(corpus, "\n"))]
    return result


def variants(draw: random.Random, pieces: list[str], size: int, glue: str) -> list[str]:
    """An output and one to three references, all changed copies of one text."""
    original = draw.choices(pieces, k=size)
    return [
        glue.join(
            draw.choice(pieces) if draw.random() < 0.15 else piece
            for piece in original
            if draw.random() < 0.9
        )
        for _ in range(draw.randint(2, 4))
    ]


def summary(draw: random.Random) -> str:
    """Few distinct words give many subsequences of one length, so the choice among them shows."""
    sentences = (draw.choices(WORDS[:7], k=draw.randint(1, 7)) for _ in range(draw.randint(1, 4)))
    return "".join(" ".join(words) + draw.choice([".¶", "?¶", "\n"]) for words in sentences)


def long_lines(draw: random.Random) -> str:
    """Lines on both sides of 64 and 128 words, the sizes of one and two machine words."""
    sizes = draw.sample([63, 64, 65, 129], 2)
    return "\n".join(" ".join(draw.choices("abcdefgh", k=size)) for size in sizes)


def main() -> None:
    draw = random.Random(0)
    cases = [case(name, corpus) for name, corpus in WRITTEN.items()]
    for i in range(12):
        marks = [variants(draw, PIECES, 25, "") for _ in range(3)]
        cases += [
            case(f"marks {i}", marks, with_rouge=False),
            case(f"words {i}", [variants(draw, WORDS, draw.randrange(12), " ") for _ in range(2)]),
            case(f"summaries {i}", [[summary(draw) for _ in range(2 + j)] for j in range(2)]),
        ]
    cases += [case(f"long {i}", [[long_lines(draw), long_lines(draw)]]) for i in range(4)]
    words = IRREGULAR + [root + suffix for root in ROOTS for suffix in ("ed", "ing", "e", "y")]
    words += [root + end for end in SUFFIXES for root in ("t", "hop", "adopt", draw.choice(ROOTS))]
    stems = json.dumps({word: PorterStemmer().stem(word) for word in words}, separators=(",", ":"))
    lines = ",\n".join(json.dumps(item, separators=(",", ":")) for item in cases)
    OUTPUT.write_text(f'{{"cases": [\n{lines}\n],\n"stems": {stems}}}\n')


if __name__ == "__main__":
    main()
