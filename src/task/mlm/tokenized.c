#include "task/mlm/tokenized.h"

#include "base/sizes.h"
#include "data/read/file_list.h"
#include "task/mlm/masks.h"

typedef struct {
    size_t line;
    bool is_cut;
} Origin;

bool mlm_can_read_twice(const TaskSetup *setup, Split split) {
    FileList files = {0};
    Error ignored;
    bool can = file_list_expand(split_info(setup->options, split).file, &files, &ignored);
    for (size_t i = 0; can && i < files.count; i++) {
        can = path_is_file(files.paths[i]);
    }
    file_list_free(&files);
    return can;
}

/* Whatever is wrong with the files, reading them in earnest will tell. */
bool mlm_is_tokenized(const TaskSetup *setup, Split split) {
    const char *named = setup->options->text_column_name;
    if ((named && !tokenized_names_ids(named)) || !mlm_can_read_twice(setup, split)) {
        return tokenized_names_ids(named);
    }
    Error ignored;
    Record first;
    Reader *reader = reader_open((ReadRequest){.files = split_info(setup->options, split).file,
                                               .content = CONTENT_TEXT,
                                               .encoding = setup->options->encoding},
                                 &ignored);
    bool is = reader && reader_next(reader, &first, &ignored) == READ_RECORD &&
              tokenized_is_offered(&first) &&
              (named || !(record_key(&first, "text") || record_text_column(&first) ||
                          tokenized_has_words(&first, NULL)));
    reader_close(reader);
    return is;
}

typedef struct {
    MlmRows *rows;
    const TaskSetup *setup;
    TokenRow row;
    Framed framed;
} Reading;

static bool is_among(int32_t id, const int32_t *ids, size_t count) {
    while (count > 0 && ids[count - 1] != id) {
        count--;
    }
    return count > 0;
}

static bool is_special(const Tokenizer *tokenizer, int32_t id) {
    TokenFrame frame = tokenizer_frame(tokenizer);
    return id == tokenizer_pad_id(tokenizer) || id == tokenizer_mask_id(tokenizer) ||
           is_among(id, frame.before, frame.before_count) ||
           is_among(id, frame.after, frame.after_count);
}

/* "labels" that copy the ids are common, and harmless. */
static bool check_unmasked(const Record *record, Error *error) {
    const json_t *ids = record_field(record, INPUT_IDS);
    const json_t *labels = record_field(record, "labels");
    for (size_t i = 0; json_array_size(labels) == json_array_size(ids) && json_array_get(ids, i);
         i++) {
        double label = json_number_value(json_array_get(labels, i));
        if (label != IGNORE_INDEX && label != json_number_value(json_array_get(ids, i))) {
            return FAIL_INPUT(error,
                              "%s:%zu: item %zu of \"labels\" differs from the id, as if the row "
                              "were masked already; give the ids unmasked and without \"labels\", "
                              "as masks are drawn in each epoch",
                              record->path, record->line, i + 1);
        }
    }
    return true;
}

/* Cutting may move tokens, so after it special_tokens_mask no longer lines up. */
static bool mark_spared(Reading *reading, const Record *record, const Framed *framed,
                        Error *error) {
    json_t *mask = NULL;
    if (!tokenized_flags(&reading->row, record, "special_tokens_mask", &mask, error)) {
        return false;
    }
    const Tokenizer *tokenizer = reading->setup->tokenizer;
    Example example = framed_example(framed);
    for (size_t i = 0; tokenizer && i < example.length; i++) {
        bool is_moved = framed->cut &&
                        example.tokens[i] != BYTES_ITEMS(&reading->row.framed.tokens, int32_t)[i];
        BYTES_PUSH(&reading->rows->spared, bool,
                   mask && !is_moved ? tokenized_flag(mask, reading->row.first + i)
                                     : is_special(tokenizer, example.tokens[i]));
    }
    return !reading->rows->spared.failed || FAIL_MEMORY(error);
}

static bool add_row(void *context, Visit visit, Error *error) {
    Reading *reading = context;
    const TaskSetup *setup = reading->setup;
    const Record *record = visit.record;
    if (!tokenized_read(&reading->row, record, setup, error) || !check_unmasked(record, error)) {
        return false;
    }
    if (visit.starts_file) {
        tokenized_announce(&reading->row, record, setup, true);
    }
    Example whole = framed_example(&reading->row.framed);
    if (setup->model &&
        !tokenized_frame(&reading->framed, whole, tokenized_limit(setup), setup, error)) {
        return false;
    }
    const Framed *framed = setup->model ? &reading->framed : &reading->row.framed;
    Origin origin = {record->line, framed->cut};
    BYTES_PUSH(&reading->rows->origins, Origin, origin);
    return (!reading->rows->origins.failed || FAIL_MEMORY(error)) &&
           mark_spared(reading, record, framed, error) &&
           examples_add(&reading->rows->examples, framed_example(framed), error);
}

bool mlm_tokenized_open(MlmTokenized *run, MlmRows *rows, const TaskSetup *setup, Split split,
                        Error *error) {
    Reading reading = {.rows = rows, .setup = setup};
    /* All of the training file counts for the part that is held out. */
    size_t limit = split == SPLIT_TRAIN ? SIZE_MAX : split_info(setup->options, split).limit;
    bool ok = records_visit(
        setup, (RecordVisitor){split, CONTENT_TEXT, limit, add_row, &reading, NULL}, error);
    *run = (MlmTokenized){setup, rows, 0, examples_count(&rows->examples), split == SPLIT_TRAIN};
    bytes_free(&reading.row.framed.tokens);
    bytes_free(&reading.framed.tokens);
    return ok;
}

void mlm_rows_free(MlmRows *rows) {
    examples_free(&rows->examples);
    bytes_free(&rows->spared);
    bytes_free(&rows->origins);
}

static size_t row_length(const void *source, size_t index) {
    const MlmTokenized *run = source;
    return examples_at(&run->rows->examples, run->first_row + index).length;
}

static bool draw_row(const void *source, size_t index, uint64_t epoch_key, Examples *into,
                     Error *error) {
    const MlmTokenized *run = source;
    Example row = examples_at(&run->rows->examples, run->first_row + index);
    const bool *spared = BYTES_ITEMS(&run->rows->spared, bool) +
                         (row.tokens - BYTES_ITEMS(&run->rows->examples.tokens, int32_t));
    Masking masking = masking_start(run->setup, run->redraws ? epoch_key : 0, index, row.length);
    masking.second_start = row.second_start;
    for (size_t start = 0, end = 0; start < row.length; start = end) {
        while (end < row.length && spared[end] == spared[start]) {
            end++;
        }
        masking_add(&masking, row.tokens + start, end - start, !spared[start]);
    }
    return masking_finish(&masking, index, into, error);
}

Dataset mlm_tokenized_dataset(const MlmTokenized *run, size_t limit, size_t *token_count,
                              size_t *cut_count) {
    Dataset dataset = {.count = smaller(run->end_row - run->first_row, limit),
                       .source = run,
                       .length = row_length,
                       .draw = draw_row};
    for (size_t i = 0; i < dataset.count; i++) {
        dataset.longest = larger(dataset.longest, row_length(run, i));
        *token_count += row_length(run, i);
        *cut_count += BYTES_ITEMS(&run->rows->origins, Origin)[run->first_row + i].is_cut;
    }
    dataset.most_targets = masking_most(run->setup, dataset.longest);
    return dataset;
}

size_t mlm_tokenized_line(const MlmTokenized *run, size_t index) {
    return BYTES_ITEMS(&run->rows->origins, Origin)[run->first_row + index].line;
}
