/* Tagged sentences: CoNLL in its dialects, through the decoder and the reader. */
#include "fuzz/reading.h"

static const Way WAYS[] = {
    {"data.conll", CONTENT_SENTENCES}, {"data.conllu", CONTENT_SENTENCES},
    {"data.txt", CONTENT_SENTENCES},   {"data.tsv", CONTENT_SENTENCES},
    {"data.csv", CONTENT_SENTENCES},   {"data.txt", CONTENT_SENTENCES_OR_TEXT},
};

static bool run(Text input) {
    return fuzz_read_records(input, WAYS, COUNT_OF(WAYS));
}

static void add_file(const char *path, Text content) {
    fuzz_add_data_seed(path, content, WAYS, COUNT_OF(WAYS));
}

static void add_seeds(void) {
    fuzz_each_file("examples/ner/*.conll", add_file);
    fuzz_each_file("tests/fixtures/training/dev.conll", add_file);
    fuzz_add_data_forms("Ada B-PER\r\n\r\nvisited O\r\nRome B-LOC\r\n");
}

const FuzzTarget FUZZ_TARGET = {"conll", run, add_seeds};
