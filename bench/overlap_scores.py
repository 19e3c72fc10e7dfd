"""BLEU and ROUGE from sacrebleu and rouge-score, under packtrain's names."""

from statistics import fmean

import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

# Not rougeLsum, for which the peer splits sentences with a model that NLTK must download.
ROUGES = ("rouge1", "rouge2", "rougeL")


def compute(texts: list[str], references: list[str]) -> dict[str, float]:
    scorer = RougeScorer(ROUGES, use_stemmer=True)
    rows = [scorer.score(*pair) for pair in zip(references, texts, strict=True)]
    return {
        "bleu": sacrebleu.corpus_bleu(texts, [references]).score,
        **{name: 100 * fmean(row[name].fmeasure for row in rows) for name in ROUGES},
    }
