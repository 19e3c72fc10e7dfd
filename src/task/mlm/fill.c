/* Prediction with a masked language model: filling in the masks that the user wrote. */
#include <string.h>

#include "base/json.h"
#include "data/corpus/source.h"
#include "task/framing.h"
#include "task/mlm/mlm.h"

bool mlm_visit_rows(const TaskSetup *setup, Split split, size_t limit, RowVisit *visit,
                    void *context, Error *error) {
    const char *files = split_info(setup->options, split).file;
    CorpusSource source;
    ReadResult result =
        corpus_source_open(&source, files, setup->options->text_column_name, setup->listener, error)
            ? READ_RECORD
            : READ_FAILED;
    Bytes text = {0};
    size_t count = 0;
    while (result == READ_RECORD && count < limit) {
        bytes_truncate(&text, 0);
        result = corpus_source_next(&source, &text, error);
        json_t *string = json_stringn(bytes_text(&text), text.size);
        if (result == READ_RECORD &&
            !(string ? visit(context, &source.record, count++, string, error)
                     : FAIL_MEMORY(error))) {
            result = READ_FAILED;
        }
        json_decref(string);
    }
    bytes_free(&text);
    corpus_source_close(&source);
    return result == READ_END && count == 0
               ? FAIL_INPUT(error, "%s: the file has no examples", files)
               : result != READ_FAILED;
}

typedef struct {
    Mlm *mlm;
    Framed framed;
    TokenRow row;
    size_t cut_count;
    bool has_lost_mask;
} Asking;

static const char *mask_spelling(const Mlm *mlm) {
    size_t id = (size_t)tokenizer_mask_id(mlm->task.setup.tokenizer);
    return json_string_value(json_array_get(mlm->task.spellings, id));
}

static const char *find_mask(const char *text, const char *mask) {
    return mask[0] ? strstr(text, mask) : NULL;
}

static void warn_of_lost_masks(Asking *asking, const Record *record, const char *text,
                               size_t kept) {
    const char *mask = mask_spelling(asking->mlm);
    size_t written = 0;
    for (text = find_mask(text, mask); text; text = find_mask(text + strlen(mask), mask)) {
        written++;
    }
    if (written > kept && !asking->has_lost_mask) {
        const TaskSetup *setup = &asking->mlm->task.setup;
        event_warning(setup->listener,
                      "%s:%zu: the first of the texts with a mask past the cut at %zu tokens, "
                      "which is not filled in; shorten them, or raise --max_seq_length",
                      record->path, record->line, framed_example(&asking->framed).length);
        asking->has_lost_mask = true;
    }
}

/* Of the framed tokens, which `text` spells. */
static bool add_question(Asking *asking, const Record *record, const json_t *text, Error *error) {
    const TaskSetup *setup = &asking->mlm->task.setup;
    asking->cut_count += asking->framed.cut;
    Example example = framed_example(&asking->framed);
    Bytes targets = {0};
    for (size_t i = 0; i < example.length; i++) {
        if (example.tokens[i] == tokenizer_mask_id(setup->tokenizer)) {
            Target target = {(int32_t)i, NO_LABEL, 0};
            BYTES_PUSH(&targets, Target, target);
        }
    }
    example.targets = BYTES_ITEMS(&targets, Target);
    example.target_count = BYTES_COUNT(&targets, Target);
    if (asking->framed.cut) {
        warn_of_lost_masks(asking, record, json_string_value(text), example.target_count);
    }
    bool ok =
        targets.failed ? FAIL_MEMORY(error) : examples_add(&asking->mlm->questions, example, error);
    bytes_free(&targets);
    return ok;
}

static bool ask(Asking *asking, const Record *record, json_t *text, Error *error) {
    json_t *row = record_id(record, asking->mlm->task.setup.options, error);
    bool ok = row && add_question(asking, record, text, error) &&
              ((json_object_set(row, "text", text) == 0 &&
                json_array_append(asking->mlm->asked, row) == 0) ||
               FAIL_MEMORY(error));
    json_decref(row);
    return ok;
}

static bool ask_text(void *context, const Record *record, size_t index, json_t *text,
                     Error *error) {
    (void)index;
    Asking *asking = context;
    if (!framed_from_text(&asking->framed, text, NULL, &asking->mlm->task.setup, error)) {
        error_prefix(error, "%s:%zu: ", record->path, record->line);
        return false;
    }
    return ask(asking, record, text, error);
}

static bool ask_tokens(void *context, Visit visit, Error *error) {
    Asking *asking = context;
    const Task *task = &asking->mlm->task;
    if (!tokenized_read(&asking->row, visit.record, &task->setup, error)) {
        return false;
    }
    if (visit.starts_file) {
        tokenized_announce(&asking->row, visit.record, &task->setup, true);
    }
    Example whole = framed_example(&asking->row.framed);
    Bytes spelled = {0};
    bool ok = tokenized_frame(&asking->framed, whole, tokenized_limit(&task->setup), &task->setup,
                              error) &&
              tokens_spell(task, whole, &spelled, error);
    json_t *text = json_string(bytes_text(&spelled));
    ok = ok && (text || FAIL_MEMORY(error)) && ask(asking, visit.record, text, error);
    json_decref(text);
    bytes_free(&spelled);
    return ok;
}

bool mlm_load_questions(Mlm *mlm, Error *error) {
    const TaskSetup *setup = &mlm->task.setup;
    SplitInfo info = split_info(setup->options, SPLIT_PREDICT);
    Asking asking = {.mlm = mlm};
    mlm->asked = json_array();
    RecordVisitor tokens = {SPLIT_PREDICT, CONTENT_TEXT, info.limit, ask_tokens, &asking, NULL};
    bool ok = task_spellings(&mlm->task, error) &&
              (mlm_is_tokenized(setup, SPLIT_PREDICT)
                   ? records_visit(setup, tokens, error)
                   : mlm_visit_rows(setup, SPLIT_PREDICT, info.limit, ask_text, &asking, error));
    bytes_free(&asking.framed.tokens);
    bytes_free(&asking.row.framed.tokens);
    if (!ok) {
        return false;
    }
    mlm->task.datasets[SPLIT_PREDICT] = dataset_of(&mlm->questions);
    mlm->task.samples[SPLIT_PREDICT] = examples_count(&mlm->questions);
    task_report_split(&mlm->task, SPLIT_PREDICT, examples_token_count(&mlm->questions),
                      asking.cut_count);
    return examples_target_count(&mlm->questions) > 0 ||
           FAIL_INPUT(error,
                      "%s: no text holds %s%s, so there is nothing to fill in; to score text, "
                      "give it to `packtrain mlm` as --validation_file",
                      info.file, mask_spelling(mlm), asking.has_lost_mask ? " before the cut" : "");
}

/* Replaces the masks in the row's text, and adds "tokens" and "scores" with an item for each. */
static bool fill_in(const Mlm *mlm, const float *outputs, size_t count, json_t *row) {
    const char *mask = mask_spelling(mlm);
    Bytes text = {0};
    json_t *tokens = json_array();
    json_t *scores = json_array();
    const char *rest = json_string_value(json_object_get(row, "text"));
    for (size_t i = 0; i < count; i++, outputs += MLM_OUTPUT_WIDTH) {
        const char *piece = token_spelling(mlm->task.spellings, (int32_t)outputs[MLM_BEST_TOKEN]);
        json_array_append_new(tokens, json_string(piece));
        json_array_append_new(scores, json_real(outputs[MLM_BEST_PROBABILITY]));
        const char *found = find_mask(rest, mask);
        if (found) {
            bytes_printf(&text, "%.*s%s", (int)(found - rest), rest, piece);
            rest = found + strlen(mask);
        }
    }
    bytes_printf(&text, "%s", rest);
    bool ok = !text.failed && json_array_size(tokens) == count && json_array_size(scores) == count;
    ok &= json_object_update_new(row, json_pack("{s:s, s:o, s:o}", "text", bytes_text(&text),
                                                "tokens", tokens, "scores", scores)) == 0;
    bytes_free(&text);
    return ok;
}

bool mlm_write_predictions(const Task *task, Outputs outputs, const char *folder, Error *error) {
    const Mlm *mlm = (const Mlm *)task;
    AtomicFile file;
    if (!atomic_file_open_in(&file, folder, "predictions.jsonl", error)) {
        return false;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < examples_count(&mlm->questions); i++) {
        Example example = examples_at(&mlm->questions, i);
        json_t *row = json_copy(json_array_get(mlm->asked, i));
        ok = row && fill_in(mlm, outputs.values + example.first_target * MLM_OUTPUT_WIDTH,
                            example.target_count, row)
                 ? json_write_line(file.stream, row, error)
                 : FAIL_MEMORY(error);
        json_decref(row);
    }
    return atomic_file_finish(&file, ok, error);
}
