#include "text/files/folder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/strings.h"
#include "text/common/tokenizer_json.h"

enum { FILE_BYTES_LIMIT = 128 * 1024 * 1024, HUGE_INTEGERS_LIMIT = 8 };

const char *const TOKENIZER_FILES[] = {
    [FILE_TOKENIZER_JSON] = "tokenizer.json",
    [FILE_SETTINGS] = "tokenizer_config.json",
    [FILE_SPECIAL_TOKENS] = "special_tokens_map.json",
    [FILE_ADDED_TOKENS] = "added_tokens.json",
    [FILE_VOCABULARY] = "vocab.txt",
    [FILE_BPE_VOCABULARY] = "vocab.json",
    [FILE_MERGES] = "merges.txt",
    [FILE_SENTENCEPIECE] = "sentencepiece.bpe.model",
    [FILE_T5_SENTENCEPIECE] = "spiece.model",
    [FILE_DEBERTA_SENTENCEPIECE] = "spm.model",
    [FILE_SOURCE_SENTENCEPIECE] = "source.spm",
    [FILE_TARGET_SENTENCEPIECE] = "target.spm",
    [FILE_CHAT_TEMPLATE] = CHAT_TEMPLATE_FILE,
    [FILE_MODEL_CONFIG] = "config.json",
    [FILE_COUNT] = NULL,
};

static Text without_byte_order_mark(const Bytes *content) {
    Text text = {bytes_text(content), content->size};
    return text_slice(text, string_starts_with(text.data, "\xef\xbb\xbf") ? 3 : 0, text.size);
}

/* Transformers writes "no limit" as an integer of 31 digits, which jansson takes only as a real. */
static json_t *parse_with_huge_integers(Text text, int repairs, json_error_t *problem) {
    json_t *value = json_loadb(text.data, text.size, JSON_ALLOW_NUL, problem);
    if (value || repairs == 0 || json_error_code(problem) != json_error_numeric_overflow) {
        return value;
    }
    size_t end = (size_t)problem->position;
    Bytes repaired = {0};
    bytes_append(&repaired, text.data, end);
    bytes_append(&repaired, ".0", 2);
    bytes_append(&repaired, text.data + end, text.size - end);
    if (!repaired.failed) {
        value =
            parse_with_huge_integers((Text){repaired.data, repaired.size}, repairs - 1, problem);
    }
    bytes_free(&repaired);
    return value;
}

bool tokenizer_folder_read_file(TokenizerFolder *folder, TokenizerFile file, Error *error) {
    Path path;
    struct stat status;
    if (!path_format(&path, error, "%s/%s", folder->path, TOKENIZER_FILES[file])) {
        return false;
    }
    if (lstat(path.text, &status) != 0) {
        return errno == ENOENT ||
               FAIL_INPUT(error, "%s: cannot read the file: %s", path.text, strerror(errno));
    }
    if (!path_is_file(path.text)) {
        return FAIL_INPUT(error, "%s: not a file, or a broken link" ADVICE_DAMAGED, path.text);
    }
    Bytes *content = &folder->content[file];
    bytes_append(content, "", 0);
    if (!file_read(path.text, FILE_BYTES_LIMIT, content, error)) {
        return false;
    }
    if (string_starts_with(bytes_text(content), "version https://git-lfs")) {
        return FAIL_INPUT(error, "%s:1: this is a Git LFS pointer; run 'git lfs pull'", path.text);
    }
    if (!string_ends_with(path.text, ".json")) {
        return true;
    }
    json_error_t problem;
    folder->json[file] =
        parse_with_huge_integers(without_byte_order_mark(content), HUGE_INTEGERS_LIMIT, &problem);
    if (!folder->json[file]) {
        return FAIL_INPUT(error, "%s:%d: not valid JSON: %s" ADVICE_DAMAGED, path.text,
                          problem.line, problem.text);
    }
    return json_is_object(folder->json[file]) ||
           FAIL_INPUT(error, "%s:1: expected a JSON object" ADVICE_DAMAGED, path.text);
}

bool tokenizer_folder_read(TokenizerFolder *folder, const char *path, Error *error) {
    *folder = (TokenizerFolder){.path = path};
    for (TokenizerFile file = 0; file < FILE_COUNT; file++) {
        if (!tokenizer_folder_read_file(folder, file, error)) {
            return false;
        }
    }
    return true;
}

void tokenizer_folder_trim(TokenizerFolder *folder) {
    folder->path = NULL;
    for (TokenizerFile file = 0; file < FILE_COUNT; file++) {
        json_decref(folder->json[file]);
        folder->json[file] = NULL;
    }
}

void tokenizer_folder_free(TokenizerFolder *folder) {
    tokenizer_folder_trim(folder);
    for (TokenizerFile file = 0; file < FILE_COUNT; file++) {
        bytes_free(&folder->content[file]);
    }
}

bool tokenizer_folder_blame(const TokenizerFolder *folder, TokenizerFile file, Error *error) {
    error_prefix(error, "%s/%s: ", folder->path, TOKENIZER_FILES[file]);
    return false;
}

static bool check_line(Text line, size_t index, Error *error) {
    if (text_valid_size(line) < line.size || memchr(line.data, '\0', line.size)) {
        return FAIL_INPUT(error, "not UTF-8 text; save the file as UTF-8");
    }
    return index < TOKEN_ID_LIMIT ||
           FAIL_INPUT(error, "the file is over the limit of %d lines", TOKEN_ID_LIMIT);
}

bool tokenizer_folder_lines(const TokenizerFolder *folder, TokenizerFile file, TakeLine *take,
                            void *context, Error *error) {
    Text text = without_byte_order_mark(&folder->content[file]);
    for (size_t start = 0, index = 0; start < text.size; index++) {
        const char *newline = memchr(text.data + start, '\n', text.size - start);
        size_t end = newline ? (size_t)(newline - text.data) : text.size;
        Text line = text_slice(text, start, end);
        if (!check_line(line, index, error) || !take(context, line, index, error)) {
            error_prefix(error, "%s/%s:%zu: ", folder->path, TOKENIZER_FILES[file], index + 1);
            return false;
        }
        start = end + 1;
    }
    return true;
}

bool tokenizer_folder_set(TokenizerFolder *folder, TokenizerFile file, json_t *value,
                          Error *error) {
    Bytes *content = &folder->content[file];
    /* Writing a large vocabulary would take as long as the rest of loading. */
    if (file == FILE_TOKENIZER_JSON && json_equal(value, folder->json[file]) &&
        without_byte_order_mark(content).size == content->size) {
        return true;
    }
    bytes_truncate(content, 0);
    tokenizer_json_write(content, value);
    return !content->failed || FAIL_MEMORY(error);
}

bool tokenizer_folder_write(const TokenizerFolder *folder, const char *path, Error *error) {
    for (TokenizerFile file = 0; file < FILE_MODEL_CONFIG; file++) {
        const Bytes *content = &folder->content[file];
        Path target;
        if (!path_format(&target, error, "%s/%s", path, TOKENIZER_FILES[file]) ||
            (content->data && !file_write(target.text, content->data, content->size, error))) {
            return false;
        }
        if (!content->data && unlink(target.text) != 0 && errno != ENOENT) {
            return FAIL_RUN(error, "%s: cannot remove this file of an earlier tokenizer: %s",
                            target.text, strerror(errno));
        }
    }
    return true;
}
