/* What replies are good for: scores, the report's worst rows, and predictions. */
#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "metric/squad.h"
#include "task/qa/qa.h"
#include "text/common/unicode.h"

static bool score_reply(SquadScorer *scorer, const Reply *reply, const Row *row, Error *error) {
    const json_t *texts = qa_answer_texts(row);
    size_t count = json_array_size(texts);
    const char **references = calloc(count + 1, sizeof *references);
    for (size_t i = 0; references && i < count; i++) {
        references[i] = json_string_at(texts, i);
    }
    json_t *best = candidate_text(reply->best, row);
    bool ok = ((references && best) || FAIL_MEMORY(error)) &&
              squad_add(scorer, &(ScoredText){json_string_value(best), references, count},
                        reply->chosen.span.end == 0, reply->null_odds, error);
    json_decref(best);
    free((void *)references);
    return ok;
}

bool qa_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error) {
    SquadScorer scorer = {.allows_no_answer = ((const Qa *)task)->allows_no_answer};
    Reply reply = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < rows_count(&task->rows[split]); i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        ok = !qa_is_labelled(task, split, own.row) ||
             (reply_find(&reply, task, own, error) && score_reply(&scorer, &reply, own.row, error));
    }
    ok = ok && squad_report(&scorer, scores, error);
    reply_free(&reply);
    squad_free(&scorer);
    return ok;
}

bool qa_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error) {
    static const char NONE[] = "(no answer)";
    enum { BEFORE_ANSWER = 250 };
    const Row *row = outputs.row;
    const char *context = json_string_value(row->cells[QA_CONTEXT]);
    const char *expected = json_string_at(qa_answer_texts(row), 0);
    Reply reply = {0};
    bool ok = reply_find(&reply, task, outputs, error);
    TextSpan span = reply.chosen.span;
    /* The report has room for only a part of a long context. */
    size_t shown = larger(qa_first_answer(row).start, BEFORE_ANSWER) - BEFORE_ANSWER;
    while (text_is_inside_character(context[shown])) {
        shown++;
    }
    bytes_printf(&mistake->text, "%s | %s%s", json_string_value(row->cells[QA_QUESTION]),
                 shown > 0 ? "\u2026" : "", context + shown);
    bytes_printf(&mistake->expected, "%s", expected ? expected : NONE);
    bytes_append(&mistake->predicted, span.end > 0 ? context + span.start : NONE,
                 span.end > 0 ? span.end - span.start : sizeof NONE - 1);
    reply_free(&reply);
    return ok;
}

/* Trainer gives a pair of arrays with a row for each window, so the first axis is that pair. */
bool qa_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                      Error *error) {
    const Examples *examples = &task->examples[split];
    size_t count = examples_count(examples);
    size_t length = examples->longest;
    float *logits = host_array_pad(&arrays->predictions, DTYPE_F32,
                                   DIMS(QA_ENDS, (int64_t)count, (int64_t)length), error);
    int32_t *positions =
        logits ? host_array_pad(&arrays->label_ids, DTYPE_I32, DIMS(QA_ENDS, (int64_t)count), error)
               : NULL;
    for (size_t row = 0; positions && row < QA_ENDS * count; row++) {
        size_t end = row / count;
        Example window = examples_at(examples, row % count);
        float most = 0;
        for (size_t i = 0; i < window.length; i++) {
            logits[row * length + i] = outputs.values[(window.first_target + i) * QA_ENDS + end];
            positions[row] = window.values[i * QA_ENDS + end] > most ? (int32_t)i : positions[row];
            most = fmaxf(most, window.values[i * QA_ENDS + end]);
        }
    }
    return positions != NULL;
}

json_t *qa_predict(const Task *task, RowOutputs outputs, Error *error) {
    const char *context = json_string_value(outputs.row->cells[QA_CONTEXT]);
    Reply reply = {0};
    bool ok = reply_find(&reply, task, outputs, error);
    Candidate chosen = reply.chosen;
    reply_free(&reply);
    if (!ok) {
        return NULL;
    }
    return json_checked(
        json_pack("{s:o, s:I, s:I, s:o, s:o*}", "text", candidate_text(chosen, outputs.row),
                  "start", (json_int_t)text_count_characters((Text){context, chosen.span.start}),
                  "end", (json_int_t)text_count_characters((Text){context, chosen.span.end}),
                  "score", json_real_or_null(chosen.probability), "null_odds",
                  ((const Qa *)task)->allows_no_answer ? json_real_or_null(reply.null_odds) : NULL),
        error);
}
