/* The order of a file's rows, and of its named columns, does not change what is read. */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "data/read/reading.h"
#include "data/read/table_writer.h"
#include "support/support.h"

enum { SEEDS = 80, SHUFFLES = 6, COLUMNS = 4, MOST_ROWS = 12, MOST_WORDS = 4 };

#define PICK(options, key, counter) (options)[random_bits(key, counter) % COUNT_OF(options)]

typedef enum { HEADED, HEADERLESS, JSON_LINES, CONLL, HEADED_CONLL, FORM_COUNT } Form;

/* Some cells look like names, titles, numbers or comments. */
static const char *const TEXTS[] = {"Great film",
                                    "Wow",
                                    "review",
                                    "A fine, warm film.",
                                    "Average",
                                    "2020",
                                    "He said \"no\"; twice",
                                    "好看",
                                    "# 1 for me",
                                    " padded"};
static const char *const LABELS[][3] = {{"positive", "negative", ""},
                                        {"0", "1", "NA"},
                                        {"question", "statement", "other"},
                                        {"0.7", "-1.1", "13"}};
static const char *const NAMES[][COLUMNS] = {{"text", "label", "id", "note"},
                                             {"Satz", "Klasse", "Nr", "Notiz"},
                                             {"body", "kind", "row", "2020"}};
static const char *const WORDS[] = {"#", "#fun", "7", "1", "word", "Oslo", ",", "\"", "tag"};
static const char *const TAGS[] = {"O", "O", "B-LOC", "I-LOC"};

static void shuffle(size_t *order, size_t count, uint64_t key) {
    for (size_t i = 0; i < count; i++) {
        size_t other = random_bits(key, i) % (i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

static void write_row(Bytes *file, const char *const *cells, const size_t *order, size_t count,
                      char delimiter) {
    json_t *shuffled = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(shuffled, json_string(cells[order[i]]));
    }
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    require(stream);
    table_write_row(stream, shuffled, delimiter);
    json_decref(shuffled);
    fclose(stream);
    bytes_append(file, text, size);
    free(text);
}

static void write_object(Bytes *file, const char *const *names, const char *const *cells,
                         const size_t *order, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        json_object_set_new(object, names[order[i]], json_string(cells[order[i]]));
    }
    char *text = json_dumps(object, 0);
    bytes_printf(file, "%s\n", text);
    free(text);
    json_decref(object);
}

static void write_sentence(Bytes *file, uint64_t key, const size_t *order, char gap,
                           bool is_numbered) {
    bytes_printf(file, "%s", key % 3 ? "" : "# id = 7\n");
    for (size_t i = 0; i < 2 + key % MOST_WORDS; i++) {
        const char *cells[] = {PICK(WORDS, key, 2 * i), PICK(TAGS, key, 2 * i + 1)};
        if (is_numbered) {
            bytes_printf(file, "%zu%c", i + 1, gap);
        }
        bytes_printf(file, "%s%c%s\n", cells[order[0]], gap, cells[order[1]]);
    }
    bytes_printf(file, "\n");
}

/* Returns the number of records. */
static size_t write_file(Bytes *file, Form form, uint64_t seed, uint64_t order_key) {
    size_t rows = 3 + random_bits(seed, 0) % (MOST_ROWS - 2);
    size_t count = form >= CONLL ? 2 : 2 + random_bits(seed, 1) % (COLUMNS - 1);
    char delimiter = (form >= CONLL ? "\t \t" : ",;\t")[random_bits(seed, 2) % 3];
    const char *const *names = PICK(NAMES, seed, 3);
    size_t row_order[MOST_ROWS];
    size_t order[COLUMNS] = {0, 1, 2, 3};
    shuffle(row_order, rows, order_key);
    if (form != HEADERLESS && form != CONLL) {
        shuffle(order, count, ~order_key);
    }
    if (form == HEADED || form == HEADED_CONLL) {
        write_row(file, form == HEADED ? names : (const char *[]){"word", "tag"}, order, count,
                  delimiter);
    }
    for (size_t i = 0; i < rows; i++) {
        uint64_t key = random_bits(seed, 10 + row_order[i]);
        char id[24];
        snprintf(id, sizeof id, "%zu", 101 + row_order[i]);
        const char *cells[] = {PICK(TEXTS, key, 0), PICK(PICK(LABELS, seed, 4), key, 1), id,
                               key % 2 ? "" : "*"};
        /* A first row with a usual name that no other row has is a header by every sign. */
        if (form == HEADERLESS) {
            cells[0] = strcmp(cells[0], "review") ? cells[0] : "reviewed";
            cells[1] = row_order[i] < 2 ? PICK(LABELS, seed, 4)[0] : cells[1];
        }
        if (form >= CONLL) {
            write_sentence(file, key, order, delimiter, form == CONLL && seed % 2);
        } else if (form == JSON_LINES) {
            write_object(file, names, cells, order, count);
        } else {
            write_row(file, cells, order, count, delimiter);
        }
    }
    return rows;
}

/* How often each record comes; NULL if the reader asks whether the first row is a header. */
static json_t *count_records(const Bytes *file, Form form, size_t rows) {
    Error error;
    ReadRequest request = {.path =
                               scratch_write_text(form < JSON_LINES ? "a.csv" : "a", file->data),
                           .content = form >= CONLL ? CONTENT_SENTENCES : CONTENT_TABLE};
    Reader *reader = reader_open(request, &error);
    if (!reader) {
        assert_contains(error.message, "could be a header or an example");
        return NULL;
    }
    json_t *counts = json_object();
    Record record;
    for (size_t i = 0; i <= rows; i++) {
        if (reader_next(reader, &record, &error) != (i < rows ? READ_RECORD : READ_END)) {
            fail_test(__FILE__, __LINE__, "not %zu records:\n%s", rows, file->data);
        }
        if (i < rows) {
            char *text = json_dumps(record.fields, JSON_SORT_KEYS);
            json_int_t count = json_integer_value(json_object_get(counts, text));
            json_object_set_new(counts, text, json_integer(count + 1));
            free(text);
        }
    }
    reader_close(reader);
    return counts;
}

/* Without a header, each order puts another row in question, so one of them may stop the run. */
static void shuffled_files_give_the_same_records(void **state) {
    (void)state;
    for (Form form = 0; form < FORM_COUNT; form++) {
        size_t stops = 0;
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            json_t *first = NULL;
            size_t stops_before = stops;
            for (uint64_t i = 0; i < SHUFFLES; i++) {
                Bytes file = {0};
                size_t rows = write_file(&file, form, seed, random_bits(seed, 100 + i));
                json_t *counts = count_records(&file, form, rows);
                stops += !counts;
                first = first ? first : json_incref(counts);
                if (counts && !json_equal(first, counts)) {
                    fail_test(__FILE__, __LINE__, "read otherwise in this order:\n%s", file.data);
                }
                json_decref(counts);
                bytes_free(&file);
            }
            require(form == HEADERLESS || stops == stops_before ||
                    stops == stops_before + SHUFFLES);
            json_decref(first);
        }
        require(stops <= (form < JSON_LINES ? SEEDS * SHUFFLES / 4 : 0));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(shuffled_files_give_the_same_records)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
