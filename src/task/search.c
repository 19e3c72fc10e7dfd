#include "task/search.h"

#include <math.h>
#include <strings.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "search/generation_config.h"

static bool fetch_named(const TaskSetup *setup, Path *path, Error *error) {
    const Options *options = setup->options;
    const char *name = options->generation_config;
    if (path_is_file(name) || string_ends_with(name, ".json")) {
        return path_format(path, error, "%s", name);
    }
    const char *token =
        options->token && strcasecmp(options->token, "true") != 0 ? options->token : NULL;
    Repo *repo =
        repo_open((RepoRequest){name, NULL, options->cache_dir, token, setup->listener}, error);
    bool ok = repo && repo_fetch(repo, GENERATION_CONFIG, path, NULL, error);
    repo_close(repo);
    if (!ok) {
        error_prefix(error, "--generation_config: ");
    }
    return ok;
}

/* Leaves `generation_config` NULL when there is no such file. `path` names what is read. */
static bool read_file(Task *task, Path *path, Error *error) {
    const TaskSetup *setup = &task->setup;
    const Options *options = setup->options;
    bool found = options->generation_config != NULL;
    if (found ? !fetch_named(setup, path, error)
              : setup->repo && !repo_fetch(setup->repo, GENERATION_CONFIG, path, &found, error)) {
        return false;
    }
    if (!found) {
        return path_format(path, error, "%s/config.json",
                           options->config_name ? options->config_name
                                                : options->model_name_or_path);
    }
    task->generation_config = json_read_object(path->text, error);
    return task->generation_config != NULL;
}

static SearchFlags read_flags(const TaskSetup *setup, UsualLength usual) {
    const Options *options = setup->options;
    return (SearchFlags){
        .beams = options->num_beams > 0 ? options->num_beams : options->generation_num_beams,
        .returned = options->num_return_sequences,
        .max_length = options->max_new_tokens > 0 ? options->max_new_tokens + 1
                                                  : options->generation_max_length,
        .min_length = options->min_new_tokens >= 0 ? options->min_new_tokens + 1
                                                   : options->generation_min_length,
        .no_repeat_size = options->no_repeat_ngram_size,
        .samples = options_given(options, "do_sample") ? options->do_sample : -1,
        .top_k = options->top_k,
        .length_penalty = options->length_penalty,
        .repetition_penalty = options->repetition_penalty,
        .temperature = options->temperature,
        .top_p = options->top_p,
        .early_stopping = options->generation_early_stopping,
        .seed = (uint64_t)options->seed,
        .usual_length = (int64_t)usual.length,
        /* A published model's max_length is mostly Transformers' default of 20, which cuts texts.
         */
        .takes_max_length = !usual.is_given && (options->generation_config || usual.is_saved),
        .continues_source = setup->model->config.family->form != FORM_ENCODER_DECODER};
}

static void note_passed_over(const TaskSetup *setup, const ConfigReader *file, SearchFlags flags) {
    const json_t *passed_over = config_value(file, "max_length");
    if (setup->options->generation_config && flags.max_length < 0 && passed_over &&
        !config_value(file, "max_new_tokens") &&
        json_integer_value(passed_over) != flags.usual_length) {
        event_note(setup->listener,
                   "max_length in --generation_config has no effect: the limit is the targets' "
                   "length of %lld, unless --generation_max_length sets another",
                   (long long)flags.usual_length);
    }
}

static bool check_returned(const SearchSettings *search, Error *error) {
    if (search->beams > 1) {
        return search->returned <= search->beams ||
               FAIL_INPUT(error,
                          "%zu beams cannot give %zu texts; raise --num_beams or lower "
                          "--num_return_sequences",
                          search->beams, search->returned);
    }
    return search->returned == 1 || search->sampling.is_on ||
           FAIL_INPUT(error,
                      "a greedy search cannot give %zu texts; add --do_sample or --num_beams %zu, "
                      "or set --num_return_sequences 1",
                      search->returned, search->returned);
}

/* Whether the user counts a text without its start token. */
static bool counts_new_tokens(const Task *task) {
    return task->search.continues_source || task->setup.options->max_new_tokens > 0;
}

static void describe(const Task *task) {
    const SearchSettings *search = &task->search;
    Sampling sampling = search->sampling;
    Bytes text = {0};
    if (search->beams > 1) {
        bytes_printf(&text, "%zu beams, length penalty %g, ", search->beams,
                     search->length_penalty);
    }
    if (sampling.is_on) {
        bytes_printf(&text, "sampling with temperature %g, top-k %zu, top-p %g, ",
                     sampling.temperature, sampling.top_k, sampling.top_p);
    }
    if (text.size == 0) {
        bytes_printf(&text, "greedy, ");
    }
    if (search->repetition_penalty != 1) {
        bytes_printf(&text, "repetition penalty %g, ", search->repetition_penalty);
    }
    if (search->no_repeat_size > 0) {
        bytes_printf(&text, "no %zu-gram twice, ", search->no_repeat_size);
    }
    if (search->returned > 1) {
        bytes_printf(&text, "%zu texts of ", search->returned);
    }
    size_t uncounted = counts_new_tokens(task);
    event_note(task->setup.listener, "Search: %s%zu to %zu %stokens", bytes_text(&text),
               larger(search->min_length, uncounted) - uncounted, search->max_length - uncounted,
               uncounted ? "new " : "");
    bytes_free(&text);
}

static void note_idle_flags(const Task *task) {
    const Options *options = task->setup.options;
    const SearchSettings *search = &task->search;
    Listener listener = task->setup.listener;
    if (search->min_length >= search->max_length) {
        event_warning(listener, "no output can end before the length limit; lower %s",
                      counts_new_tokens(task)
                          ? "--min_new_tokens or raise --max_new_tokens"
                          : "--generation_min_length or raise --generation_max_length");
    }
    if (search->beams == 1 &&
        (!isnan(options->length_penalty) || options->generation_early_stopping)) {
        event_note(listener, "--length_penalty and --generation_early_stopping have no "
                             "effect without --num_beams above 1");
    }
    if (!search->sampling.is_on &&
        (!isnan(options->temperature) || options->top_k >= 0 || !isnan(options->top_p))) {
        event_warning(listener,
                      "--temperature, --top_k and --top_p have no effect without --do_sample");
    }
}

bool task_choose_search(Task *task, UsualLength usual, Error *error) {
    const TaskSetup *setup = &task->setup;
    const Options *options = setup->options;
    const ModelConfig *config = &setup->model->config;
    Path path;
    if (!read_file(task, &path, error)) {
        return false;
    }
    /* Older models have these keys in config.json. */
    ConfigReader file = {task->generation_config ? task->generation_config : setup->model->json,
                         error, true};
    SearchFlags flags = read_flags(setup, usual);
    if (usual.is_given) {
        note_passed_over(setup, &file, flags);
    }
    task->search = generation_config_read(&file, flags, config);
    if (!file.ok) {
        error_prefix(error, "%s: ", path.text);
        return false;
    }
    task->search.positions = model_max_length(setup->model);
    if (!check_returned(&task->search, error)) {
        return false;
    }
    task->generates[SPLIT_EVAL] = setup->wanted[SPLIT_EVAL] && !options->prediction_loss_only &&
                                  options->predict_with_generate;
    task->generates[SPLIT_PREDICT] = setup->wanted[SPLIT_PREDICT];
    if (task->generates[SPLIT_EVAL] || task->generates[SPLIT_PREDICT]) {
        describe(task);
        note_idle_flags(task);
        generation_config_warn(&file, flags, path.text, setup->listener);
    }
    return true;
}

bool task_save_search(const Task *task, const char *folder, Error *error) {
    return generation_config_write(task->generation_config, task->search,
                                   task->setup.model->config.pad_token, folder, error);
}

bool task_check_prompts(const Task *task, Split split, Error *error) {
    const Rows *rows = &task->rows[split];
    size_t positions =
        task->generates[split] && task->search.continues_source ? task->search.positions : 0;
    for (size_t i = 0; positions > 0 && i < rows_count(rows); i++) {
        const Row *row = rows_at(rows, i);
        size_t length = dataset_source_length(
            &task->datasets[split], examples_at(&task->examples[split], row->first_example));
        if (length >= positions) {
            (void)FAIL_INPUT(error,
                             "the prompt leaves no room for a text in the model's %zu positions; "
                             "shorten it, or keep only its end with a lower --max_seq_length",
                             positions);
            return row_fail(row, error);
        }
    }
    return true;
}

void task_warn_of_unfinished(const Task *task, const Examples *generated) {
    const SearchSettings *search = &task->search;
    size_t at_limit = 0;
    size_t out_of_room = 0;
    for (size_t i = 0; i < examples_count(generated); i++) {
        Example text = examples_at(generated, i);
        bool is_forced = search->forces_end && (text.length + 1 == search->max_length ||
                                                text.length + 1 == search->positions);
        if (text.length == 0 || is_forced ||
            !search_ends_at(search, text.tokens[text.length - 1])) {
            ++*(search->positions > 0 && text.length + 1 < search->max_length ? &out_of_room
                                                                              : &at_limit);
        }
    }
    bool are_new = counts_new_tokens(task);
    if (at_limit > 0) {
        event_warning(task->setup.listener,
                      "%zu of %zu outputs were cut at the limit of %zu tokens; --%s raises it",
                      at_limit, examples_count(generated), search->max_length - are_new,
                      are_new ? "max_new_tokens" : "generation_max_length");
    }
    if (out_of_room > 0) {
        event_warning(task->setup.listener,
                      "%zu of %zu outputs were cut where the model's %zu positions end",
                      out_of_room, examples_count(generated), search->positions);
    }
}

json_t *task_predict_texts(const Task *task, RowOutputs outputs, TextDecoder *decode,
                           Error *error) {
    size_t further = task->search.returned - 1;
    json_t *texts = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i <= further; i++) {
        json_t *text = decode(
            task,
            i == 0 ? outputs.generated
                   : examples_at(outputs.further, outputs.row->first_example * further + i - 1),
            error);
        ok = text && (json_array_append_new(texts, text) == 0 || FAIL_MEMORY(error));
    }
    json_t *prediction =
        ok ? json_checked(json_pack("{s:O, s:O*}", "text", json_array_get(texts, 0), "texts",
                                    further > 0 ? texts : NULL),
                          error)
           : NULL;
    json_decref(texts);
    return prediction;
}
