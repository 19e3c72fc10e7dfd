/* Generated tokens as scores and prediction files. */
#include <string.h>

#include "base/strings.h"
#include "metric/bleu.h"
#include "metric/rouge.h"
#include "task/seq2seq/seq2seq.h"

json_t *seq2seq_decode(const Task *task, Example tokens, bool tidy, Error *error) {
    Bytes decoded = {0};
    json_t *text = NULL;
    if (tokenizer_decode(task->setup.tokenizer, tokens.tokens, tokens.length, tidy, &decoded,
                         error)) {
        size_t size = 0;
        const char *start = string_trim(bytes_text(&decoded), &size);
        text = json_checked(decoded.failed ? NULL : json_stringn(start, size), error);
    }
    bytes_free(&decoded);
    return text;
}

/* As the scripts count: all but padding, which is usually also the start token. */
static double mean_length(const Task *task, const Examples *generated) {
    int32_t pad = tokenizer_pad_id(task->setup.tokenizer);
    size_t count = task->search.start_token == pad ? 0 : examples_count(generated);
    for (size_t i = 0; i < BYTES_COUNT(&generated->tokens, int32_t); i++) {
        count += BYTES_ITEMS(&generated->tokens, int32_t)[i] != pad;
    }
    return (double)count / (double)examples_count(generated);
}

/* Takes over the text, and returns its copy in the arena, or NULL after an error. */
static const char *keep_text(json_t *text, Arena *arena, Error *error) {
    const char *copy =
        text ? arena_copy(arena, json_string_value(text), json_string_length(text)) : NULL;
    (void)(copy || !text || FAIL_MEMORY(error));
    json_decref(text);
    return copy;
}

/* Pushes a ScoredText, whose output and list of references go into the arena. */
static bool add_text(const Task *task, Split split, RowOutputs outputs, Arena *arena, Bytes *texts,
                     Error *error) {
    const Row *row = outputs.row;
    bool decodes = task->setup.options->decode_references;
    size_t limit = decodes ? ((const Seq2Seq *)task)->target_lengths[split] : SIZE_MAX;
    size_t count = row->tokens ? 1 : json_array_size(row->cells[SEQ2SEQ_TARGETS]);
    const char **list = (const char **)arena_alloc(arena, count, sizeof *list);
    ScoredText text = {
        keep_text(seq2seq_decode(task, outputs.generated, false, error), arena, error), list,
        count};
    bool ok = text.output && (list || FAIL_MEMORY(error));
    Framed framed = {0};
    for (size_t i = 0; ok && i < count; i++) {
        list[i] = !decodes && !row->tokens ? json_string_at(row->cells[SEQ2SEQ_TARGETS], i)
                  : seq2seq_frame_target(task, row, i, limit, &framed, error)
                      ? keep_text(seq2seq_decode(task, framed_example(&framed), false, error),
                                  arena, error)
                      : NULL;
        ok = list[i] != NULL;
    }
    bytes_free(&framed.tokens);
    bytes_append(texts, &text, sizeof text);
    return ok && (!texts->failed || FAIL_MEMORY(error));
}

static bool score_texts(const Task *task, const ScoredText *texts, size_t count, json_t *scores,
                        Error *error) {
    size_t unreadable = 0;
    for (size_t i = 0; i < count; i++) {
        unreadable += !rouge_can_read(texts[i].references[0]);
    }
    if (2 * unreadable > count) {
        event_warning(task->setup.listener,
                      "ROUGE sees only ASCII letters and digits, of which %zu of %zu targets have "
                      "few; go by BLEU or the loss",
                      unreadable, count);
    }
    double bleu = 0;
    Rouge rouge;
    return bleu_score(texts, count, &bleu, error) && rouge_score(texts, count, &rouge, error) &&
           (json_object_update_new(scores,
                                   json_pack("{s:f, s:f, s:f, s:f, s:f}", "bleu", bleu, "rouge1",
                                             rouge.rouge1, "rouge2", rouge.rouge2, "rougeL",
                                             rouge.rougeL, "rougeLsum", rouge.rougeLsum)) == 0 ||
            FAIL_MEMORY(error));
}

bool seq2seq_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error) {
    const Examples *generated = outputs.generated;
    if (!generated) {
        return true;
    }
    Arena arena = {0};
    Bytes texts = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < examples_count(generated); i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        ok = !own.row->cells[SEQ2SEQ_TARGETS] || add_text(task, split, own, &arena, &texts, error);
    }
    ok = ok &&
         (texts.size == 0 || score_texts(task, BYTES_ITEMS(&texts, ScoredText),
                                         BYTES_COUNT(&texts, ScoredText), scores, error)) &&
         (json_object_set_new(scores, "gen_len", json_real(mean_length(task, generated))) == 0 ||
          FAIL_MEMORY(error));
    bytes_free(&texts);
    arena_free(&arena);
    return ok;
}

static json_t *decode_plainly(const Task *task, Example tokens, Error *error) {
    return seq2seq_decode(task, tokens, false, error);
}

json_t *seq2seq_predict(const Task *task, RowOutputs outputs, Error *error) {
    return task_predict_texts(task, outputs, decode_plainly, error);
}

/* The size of the line break that `text` starts with, as Python's splitlines has them, or 0. */
static size_t line_break_size(const char *text) {
    static const char *const BREAKS[] = {"\n",   "\r",   "\v",       "\f",     "\x1c",
                                         "\x1d", "\x1e", "\xc2\x85", "\u2028", "\u2029"};
    for (size_t i = 0; i < COUNT_OF(BREAKS); i++) {
        if (string_starts_with(text, BREAKS[i])) {
            return strlen(BREAKS[i]);
        }
    }
    return 0;
}

/* As in the scripts, no newline ends the file; but an empty last line would be lost without one. */
bool seq2seq_write_script_line(const Task *task, size_t index, RowOutputs outputs,
                               const json_t *prediction, FILE *out, Error *error) {
    (void)prediction;
    json_t *text = seq2seq_decode(task, outputs.generated, true, error);
    if (!text) {
        return false;
    }
    for (const char *rest = json_string_value(text); *rest;) {
        size_t size = line_break_size(rest);
        fputc(size > 0 ? ' ' : *rest, out);
        rest += size > 0 ? size : 1;
    }
    if (index + 1 < task->samples[SPLIT_PREDICT] || json_string_length(text) == 0) {
        fputc('\n', out);
    }
    json_decref(text);
    return true;
}
