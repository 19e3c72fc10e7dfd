/* CSV, TSV, JSON, JSON Lines and plain text, through the decoder and the reader. */
#include "base/json.h"
#include "fuzz/reading.h"
#include "support/support.h"

static const Way WAYS[] = {
    {"data.csv", CONTENT_TABLE},   {"data.tsv", CONTENT_TABLE},  {"data.jsonl", CONTENT_TABLE},
    {"data.txt", CONTENT_TABLE},   {"data.txt", CONTENT_TEXT},   {"data.csv", CONTENT_TEXT},
    {"data.txt", CONTENT_PROMPTS}, {"data.json", CONTENT_TABLE}, {"data", CONTENT_TEXT},
};

static bool run(Text input) {
    return fuzz_read_records(input, WAYS, COUNT_OF(WAYS));
}

static void add_file(const char *path, Text content) {
    fuzz_add_data_seed(path, content, WAYS, COUNT_OF(WAYS));
}

static void add_seeds(void) {
    fuzz_each_file("examples/*/*.{csv,jsonl,txt}", add_file);
    fuzz_each_file("tests/fixtures/training/dev.jsonl", add_file);
    fuzz_add_data_forms("text,label\r\n\"good, wonderfully\",1\r\nbad,0\r\n");
    Error error;
    json_t *tables = json_read_object(fixture_path("data/tables.json"), &error);
    FUZZ_CHECK_WITH(tables, error.message);
    const char *name;
    json_t *table;
    json_object_foreach (tables, name, table) {
        json_t *file = json_array_get(table, 0);
        add_file(name, (Text){json_string_value(file), json_string_length(file)});
    }
    json_decref(tables);
}

const FuzzTarget FUZZ_TARGET = {"tables", run, add_seeds};
