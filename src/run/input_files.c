#include "run/input_files.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "data/read/file_list.h"
#include "store/file_digests.h"

typedef struct {
    const char *role;  /* for messages */
    const char *names; /* or NULL */
    Split split;       /* that it belongs to, or SPLIT_COUNT for no data */
} Input;

enum { INPUT_COUNT = 9 };

static Input input_at(const Options *options, size_t index) {
    const Input inputs[INPUT_COUNT] = {
        {"--train_file", options->train_file, SPLIT_TRAIN},
        {"--train_target_file", options->train_target_file, SPLIT_TRAIN},
        {"--validation_file", options->validation_file, SPLIT_EVAL},
        {"--validation_target_file", options->validation_target_file, SPLIT_EVAL},
        {"--test_file", options->test_file, SPLIT_PREDICT},
        {"--test_target_file", options->test_target_file, SPLIT_PREDICT},
        {"--sample_submission", options->sample_submission, SPLIT_PREDICT},
        {"--generation_config", options->generation_config, SPLIT_COUNT},
        {"file of flags", options->flags_file, SPLIT_COUNT},
    };
    return inputs[index];
}

/* Empty for names that no file has, which the task reports if it needs them. */
static FileList files_of(Input input) {
    FileList files = {0};
    (void)(input.names && file_list_expand(input.names, &files, &(Error){0}));
    return files;
}

static bool is_regular(Input input) {
    FileList files = files_of(input);
    bool regular = true;
    for (size_t i = 0; i < files.count; i++) {
        regular &= path_is_file(files.paths[i]);
    }
    file_list_free(&files);
    return regular;
}

bool input_files_can_be_reread(const Options *options) {
    bool can = true;
    for (size_t i = 0; i < INPUT_COUNT; i++) {
        Input input = input_at(options, i);
        can &= input.split == SPLIT_COUNT || is_regular(input);
    }
    return can;
}

static bool is_for_python(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && (strcasecmp(ending, ".parquet") == 0 || strcasecmp(ending, ".xlsx") == 0 ||
                      strcasecmp(ending, ".xlsm") == 0);
}

json_t *input_files_for_python(const Options *options) {
    json_t *by_flag = json_object();
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        SplitInfo info = split_info(options, split);
        FileList files = files_of((Input){.names = info.file});
        json_t *paths = json_array();
        for (size_t i = 0; i < files.count; i++) {
            json_array_append_new(paths, json_string_nocheck(files.paths[i]));
            if (is_for_python(files.paths[i])) {
                json_object_set(by_flag, info.file_flag, paths);
            }
        }
        json_decref(paths);
        file_list_free(&files);
    }
    return by_flag;
}

static bool is_one_file(const char *a, const char *b) {
    struct stat status[2];
    return stat(a, &status[0]) == 0 && stat(b, &status[1]) == 0 &&
           status[0].st_dev == status[1].st_dev && status[0].st_ino == status[1].st_ino;
}

static bool protect(const char *role, const char *input, const json_t *paths, Error *error) {
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *output = json_string_value(json_array_get(paths, i));
        if (is_one_file(input, output)) {
            return FAIL_INPUT(error,
                              "%s is the %s of this run, which would replace or remove it as %s; "
                              "move the file, or choose another --output_dir",
                              input, role, output);
        }
    }
    return true;
}

bool input_files_protect(const Options *options, const json_t *paths, Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < INPUT_COUNT; i++) {
        Input input = input_at(options, i);
        FileList files = files_of(input);
        for (size_t j = 0; ok && j < files.count; j++) {
            ok = protect(input.role, files.paths[j], paths, error);
        }
        file_list_free(&files);
    }
    const char *folder = options->generation_config;
    Path path;
    return ok && (!folder || !path_is_folder(folder) ||
                  (path_format(&path, error, "%s/generation_config.json", folder) &&
                   protect("--generation_config", path.text, paths, error)));
}

static bool hash_content(Hash *hash, const char *path, Error *error) {
    Digest digest = {0};
    bool ok = !path_is_file(path) || file_digest(path, &digest, error);
    hash_add_text(hash, digest.hex);
    return ok;
}

static bool hash_input(Hash *hash, Input input, Error *error) {
    FileList files = files_of(input);
    hash_add(hash, &(uint64_t){files.count}, sizeof(uint64_t));
    bool ok = true;
    for (size_t i = 0; ok && i < files.count; i++) {
        ok = hash_content(hash, files.paths[i], error);
    }
    file_list_free(&files);
    return ok;
}

/* The tokenizer also decodes the predictions, so equal ids are not enough. */
static bool hash_tokenizer(Hash *hash, const char *folder, Error *error) {
    bool ok = true;
    for (const char *const *name = TOKENIZER_FILES; ok && *name; name++) {
        Path path;
        ok = string_equal(*name, "config.json") ||
             (path_format(&path, error, "%s/%s", folder, *name) &&
              hash_content(hash, path.text, error));
    }
    return ok;
}

/* The search is taken as the task settled it, from whichever flags and files. */
static bool hash_settings(Hash *hash, const Task *task, Split split, Error *error) {
    const Options *options = task->setup.options;
    SearchSettings search = task->search;
    const double numbers[] = {task->generates[split],
                              (double)search.beams,
                              (double)search.max_length,
                              (double)search.min_length,
                              (double)search.no_repeat_size,
                              search.length_penalty,
                              search.stopping,
                              search.start_token,
                              search.end_tokens[0]};
    hash_add(hash, numbers, sizeof numbers);
    if (task->generates[split]) {
        Sampling sampling = search.sampling;
        const double more[] = {
            (double)search.returned, (double)search.positions, search.repetition_penalty,
            sampling.is_on,          sampling.temperature,     (double)sampling.top_k,
            sampling.top_p};
        hash_add(hash, more, sizeof more);
        hash_add(hash, &sampling.seed, sizeof sampling.seed);
        hash_add(hash, search.end_tokens, search.end_token_count * sizeof *search.end_tokens);
    }
    json_t *flags = json_pack("[s?, o, o]", options->script, options_record_data(options),
                              options_record(options, ROLE_SCORING));
    char *text = json_dumps(flags, JSON_SORT_KEYS);
    bool ok = text || FAIL_MEMORY(error);
    hash_add_text(hash, text);
    free(text);
    json_decref(flags);
    return ok;
}

bool input_files_digest(const Task *task, Split split, const char *tokenizer_folder, Digest *digest,
                        Error *error) {
    Digest examples = {0};
    bool ok = dataset_digest(&task->datasets[split], &examples, error);
    Hash hash = hash_start(HASH_XXH3);
    hash_add_text(&hash, examples.hex);
    bool is_known = !task->setup.wants_metric_arrays;
    for (size_t i = 0; ok && i < INPUT_COUNT; i++) {
        Input input = input_at(task->setup.options, i);
        if (input.split == split) { /* the examples leave out ids, raw texts and references */
            is_known &= is_regular(input);
            ok = hash_input(&hash, input, error);
        }
    }
    ok = ok && hash_tokenizer(&hash, tokenizer_folder, error) &&
         hash_settings(&hash, task, split, error);
    ok = hash_finish_after(ok, &hash, digest, error);
    if (!is_known) {
        *digest = (Digest){0};
    }
    return ok;
}
