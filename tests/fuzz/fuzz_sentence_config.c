/* The files that sentence-transformers keeps beside a model. What is read must survive saving. */
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "model/sentence_config.h"

static const char *const FILES[] = {SENTENCE_FILES, NULL};

static bool read_folder(SentenceConfig *config, Error *error) {
    Repo *repo = repo_open((RepoRequest){.name = fuzz_folder()}, error);
    FUZZ_CHECK_WITH(repo, error->message);
    bool ok = sentence_config_read(config, repo, error);
    repo_close(repo);
    return ok;
}

static void save_and_compare(const SentenceConfig *config) {
    Error error;
    SentenceConfig again = {0};
    int64_t length = config->max_length ? config->max_length : 8;
    FUZZ_CHECK(config->pooling < POOLING_KINDS && config->kept_width >= 0 && length > 0);
    FUZZ_CHECK_WITH(sentence_config_save(config, 16, length, fuzz_folder(), &error) &&
                        read_folder(&again, &error),
                    error.message);
    FUZZ_CHECK(again.is_stored && again.pooling == config->pooling && again.max_length == length);
    FUZZ_CHECK(again.skips_prompt == config->skips_prompt &&
               again.normalizes == config->normalizes);
    FUZZ_CHECK(again.lowers_case == config->lowers_case && again.kept_width == config->kept_width);
    json_decref(again.settings);
}

static bool run(Text input) {
    Error error;
    Path pooling;
    FUZZ_CHECK_WITH(path_format(&pooling, &error, "%s/" POOLING_FOLDER, fuzz_folder()) &&
                        folder_create(pooling.text, 0777, &error),
                    error.message);
    fuzz_write_parts(input, FILES);
    SentenceConfig config = {0};
    bool accepted = read_folder(&config, &error) || fuzz_refused(&error, fuzz_folder());
    if (accepted && config.is_stored) {
        save_and_compare(&config);
    }
    json_decref(config.settings);
    for (size_t i = 0; FILES[i]; i++) {
        fuzz_remove(FILES[i]);
    }
    FUZZ_CHECK(rmdir(pooling.text) == 0);
    return accepted;
}

const FuzzTarget FUZZ_TARGET = {"sentence_config", run, NULL};
