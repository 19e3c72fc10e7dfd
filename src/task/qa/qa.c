/* Extractive question answering: two softmaxes over each window's tokens, for where the answer
 * starts and where it ends. Every token is a target, whose label is its position and whose values
 * are its shares of the two. The window's last target holds its loss. */
#include "task/qa/qa.h"

#include <stdlib.h>

enum { LONG_CONTEXTS, LONG_ANSWERS };

/* Of the settings that are saved with the model. */
static const char NO_ANSWER_KEY[] = "version_2_with_negative";
static const char STRIDE_KEY[] = "doc_stride";

static const ColumnRole ROLES[] = {
    {"question", "question", "question", TYPE_TEXT, true, "question_column_name",
     .usual = "question", .names = "questiontext query questions", .read = columns_read_text},
    {"context", "context", "context", TYPE_SECOND_TEXT, true, "context_column_name",
     .usual = "context", .names = "passage paragraph document article story text",
     .read = qa_read_context},
    {"starts", NULL, "answers' starts", TYPE_ANSWERS, false, "answer_start_column_name",
     .names = "answerstart answers.answerstart answerstarts", .read = qa_read_starts},
    {"answers", "answers", "answers", TYPE_ANSWERS, true, "answer_column_name", .usual = "answers",
     .names = "answertext answers.text answer", .read = qa_read_answers},
    {0}};

static void name_columns(const ColumnQuestion *question, json_t *named) {
    const char *name = question->task->setup.options->text_column_name;
    if (name && !json_object_get(named, ROLES[QA_QUESTION].key)) {
        json_object_set_new(named, ROLES[QA_QUESTION].key, json_string_nocheck(name));
    }
    json_object_set_new(named, COLUMNS_ALSO_READ, json_pack("[s]", IMPOSSIBLE_COLUMN));
}

static bool prepare(Task *task, Error *error) {
    Qa *qa = (Qa *)task;
    const Options *options = task->setup.options;
    const json_t *saved = task_saved_settings(task);
    const json_t *stride = json_object_get(saved, STRIDE_KEY);
    qa->allows_no_answer = options_given(options, NO_ANSWER_KEY)
                               ? options->version_2_with_negative
                               : json_is_true(json_object_get(saved, NO_ANSWER_KEY));
    qa->stride = options->doc_stride >= 0  ? options->doc_stride
                 : json_is_integer(stride) ? json_integer_value(stride)
                 : options->script         ? USUAL_STRIDE
                                           : -1;
    if (!qa->allows_no_answer && options->null_score_diff_threshold != 0) {
        event_warning(task->setup.listener,
                      "--null_score_diff_threshold has no effect without --%s", NO_ANSWER_KEY);
    }
    json_t *settings = json_pack("{s:b, s:o*}", NO_ANSWER_KEY, qa->allows_no_answer, STRIDE_KEY,
                                 qa->stride >= 0 ? json_integer(qa->stride) : NULL);
    return json_object_update_new(task->settings, settings) == 0 || FAIL_MEMORY(error);
}

/* A head for two labels can have the names and the shape of this one. */
static bool attach_head(Task *task, Error *error) {
    Model *model = task->setup.model;
    if (!task->setup.wanted[SPLIT_TRAIN] &&
        (model_was_saved_with(model, HEAD_TOKEN) || model_was_saved_with(model, HEAD_SEQUENCE))) {
        return FAIL_INPUT(
            error,
            "%s was trained to classify, not to answer questions; add --train_file and --do_train",
            task->setup.options->model_name_or_path);
    }
    task->value_width = task->output_width = QA_ENDS;
    return model_attach_head(model, HEAD_SPAN, NULL, error);
}

static bool add_window(const Task *task, const Row *row, const Passage *passage,
                       ContextWindow window, Encoding *encoding, Error *error) {
    Example parts[2] = {framed_example(&passage->question), framed_example(&passage->context)};
    parts[1].tokens = window.count > 0 ? parts[1].tokens + window.first : NULL;
    parts[1].length = window.count;
    bool is_labelled = qa_is_labelled(task, encoding->split, row);
    float smoothing = (float)task->setup.options->label_smoothing_factor;
    float *values = calloc(window.length + 1, QA_ENDS * sizeof *values);
    for (size_t i = 0; values && i < window.length; i++) {
        Target target = {(int32_t)i, (int32_t)i, is_labelled && i + 1 == window.length ? 1 : 0};
        BYTES_PUSH(&encoding->targets, Target, target);
        for (size_t end = 0; is_labelled && end < QA_ENDS; end++) {
            values[i * QA_ENDS + end] =
                smoothing / (float)window.length + (i == window.answer[end] ? 1 - smoothing : 0);
        }
    }
    bool ok = (values || FAIL_MEMORY(error)) &&
              (window.length > 0 || FAIL_INPUT(error, "it and its context give no token")) &&
              tokens_check(parts[0].tokens, parts[0].length, task->setup.model, error) &&
              tokens_check(parts[1].tokens, parts[1].length, task->setup.model, error) &&
              framed_from_pair(&encoding->framed, parts, &task->setup, error) &&
              encoding_add(encoding, row, values, error);
    free(values);
    return ok;
}

static bool encode(Task *task, const Row *row, Encoding *encoding, Error *error) {
    Passage passage = {0};
    bool ok = passage_read(&passage, task, row, error);
    bool is_lost = json_array_size(qa_answer_texts(row)) > 0;
    for (size_t i = 0; ok && i < passage.window_count; i++) {
        ContextWindow window = passage_window(&passage, i);
        is_lost &= !window.has_answer;
        ok = add_window(task, row, &passage, window, encoding, error);
    }
    tally_add(&encoding->counts[LONG_CONTEXTS], passage.window_count > 1, row_place(row));
    size_t answer_length = passage.answer[QA_END] - passage.answer[QA_START] + 1;
    tally_add(&encoding->counts[LONG_ANSWERS],
              passage.has_answer && answer_length > (size_t)task->setup.options->max_answer_length,
              row_place(row));
    question_tally_add(&((Qa *)task)->lost, is_lost, row);
    passage_free(&passage);
    return ok || qa_fail_at_question(row, error);
}

static bool finish_split(Task *task, Encoding *encoding, Error *error) {
    (void)error;
    Tally split = encoding->counts[LONG_CONTEXTS];
    Tally long_answers = encoding->counts[LONG_ANSWERS];
    if (split.count > 0) {
        event_note(task->setup.listener,
                   "%s: questions of more than %zu tokens with their context go in overlapping "
                   "windows, each an example: %zu",
                   split.first.path, task->setup.max_length, split.count);
    }
    if (long_answers.count > 0) {
        event_note(task->setup.listener,
                   "%s: answers of more than %lld tokens, which are predicted only with a higher "
                   "--max_answer_length: %zu",
                   long_answers.first.path, (long long)task->setup.options->max_answer_length,
                   long_answers.count);
    }
    question_tally_warn(&((Qa *)task)->lost, task,
                        "no window holds all of the answer, as they are too short or share too "
                        "little (--max_seq_length, --doc_stride)");
    return true;
}

/* log(e^a + e^b), shifted so that neither power overflows. The shift cancels out. */
static Tensor log_of_sum(Tensor a, Tensor b) {
    Tensor shift = tensor_stop_gradient(tensor_maximum(a, b));
    return tensor_add(shift, tensor_log(tensor_add(tensor_exp(tensor_subtract(a, shift)),
                                                   tensor_exp(tensor_subtract(b, shift)))));
}

/* x [..., targets] with each target combined with all before it in its window. Each pass doubles
 * how far that reaches. */
static Tensor scan_windows(Tensor x, Tensor positions, size_t longest,
                           Tensor (*combine)(Tensor, Tensor)) {
    int axis = tensor_shape(x).dims.rank - 1;
    int64_t count = tensor_size(x, axis);
    for (int64_t reach = 1; reach < count && reach < (int64_t)longest; reach *= 2) {
        Tensor earlier = tensor_pad(tensor_slice(x, axis, 0, count - reach), axis, reach, 0);
        Tensor is_inside =
            tensor_compare(positions, AT_LEAST, tensor_scalar(positions, (double)reach));
        x = tensor_select(is_inside, combine(x, earlier), x);
    }
    return x;
}

static Objective objective(const Task *task, Tensor logits, Truth truth) {
    size_t longest = task->setup.max_length;
    Tensor normalizers =
        scan_windows(tensor_transpose(logits, DIMS(1, 0)), truth.labels, longest, log_of_sum);
    Tensor wanted = scan_windows(tensor_sum(tensor_multiply(logits, truth.values), DIMS(1)),
                                 truth.labels, longest, tensor_add);
    Tensor sum = tensor_subtract(tensor_sum(normalizers, DIMS(0)), wanted);
    return (Objective){tensor_times(sum, 1.0 / QA_ENDS), logits};
}

/* Transformers 5 has no pipeline for this task. */
static json_t *describe_use(const Task *task) {
    (void)task;
    return json_pack(
        "{s:s, s:s}", "python_import",
        "from transformers import AutoModelForQuestionAnswering, AutoTokenizer", "python_use",
        "tokenizer = AutoTokenizer.from_pretrained(name)\n"
        "model = AutoModelForQuestionAnswering.from_pretrained(name)\n"
        "inputs = tokenizer(\"Your question?\", \"Your context.\", return_tensors=\"pt\")\n"
        "output = model(**inputs)\n"
        "start, end = output.start_logits.argmax(), output.end_logits.argmax()\n"
        "print(tokenizer.decode(inputs[\"input_ids\"][0, start : end + 1]))\n");
}

/* With a model, adds the answer's tokens in each window. */
static bool show(Task *task, Split split, const Row *row, json_t *lines, Error *error) {
    static const char *const KEYS[QA_ENDS] = {"start_positions", "end_positions"};
    if (!task->setup.tokenizer || !qa_is_labelled(task, split, row)) {
        return true;
    }
    Passage passage = {0};
    bool ok = passage_read(&passage, task, row, error);
    for (size_t end = 0; ok && end < QA_ENDS; end++) {
        json_t *positions = json_array();
        for (size_t i = 0; i < passage.window_count; i++) {
            json_array_append_new(
                positions, json_integer((json_int_t)passage_window(&passage, i).answer[end]));
        }
        ok = json_object_set_new(json_array_get(lines, 0), KEYS[end], positions) == 0 ||
             FAIL_MEMORY(error);
    }
    passage_free(&passage);
    return ok;
}

const TaskKind QA_TASK = {
    .name = "qa",
    .title = "Extractive question answering",
    .pipeline_tag = "question-answering",
    .summary = "The part of a text that answers a question",
    .place = 5,
    .scripts = {"run_qa.py"},
    .head = HEAD_SPAN,
    .size = sizeof(Qa),
    .default_length = 384,
    .script_length = 384,
    .roles = ROLES,
    .contents = {CONTENT_QUESTIONS, CONTENT_QUESTIONS},
    .layout_hint = "Questions are SQuAD's nested JSON, or JSON Lines or CSV with the columns "
                   "question, context and answers",
    .settings_key = "packtrain_columns",
    .prepare = prepare,
    .name_columns = name_columns,
    .settle = qa_settle,
    .attach_head = attach_head,
    .encode = encode,
    .finish_split = finish_split,
    .objective = objective,
    .score = qa_score,
    .describe = qa_describe,
    .metric_arrays = qa_metric_arrays,
    .predict = qa_predict,
    .name_split_files = qa_name_files,
    .write_split_files = qa_write_files,
    .describe_use = describe_use,
    .show = show,
};
