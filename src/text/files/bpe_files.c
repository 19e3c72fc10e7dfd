#include "text/files/bpe_files.h"

#include "text/pipeline/merges.h"

typedef struct {
    json_t *ids;
    json_t *list;
} MergeReader;

static bool add_merge(void *context, Text line, size_t index, Error *error) {
    (void)index;
    static const char header[] = "#version";
    line.size = text_skip_spaces_back(line, line.size);
    if (line.size == 0 ||
        (line.size >= strlen(header) && memcmp(line.data, header, strlen(header)) == 0)) {
        return true;
    }
    MergeReader *reader = context;
    json_t *merge = json_stringn_nocheck(line.data, line.size);
    return (json_array_append_new(reader->list, merge) == 0 || FAIL_MEMORY(error)) &&
           merges_check(merge, reader->ids, error);
}

static bool read_bpe_files(const TokenizerFolder *folder, MergeReader *reader, Error *error) {
    int32_t size;
    if (!tokenizer_json_check_ids(reader->ids, &size, error)) {
        return tokenizer_folder_blame(folder, FILE_BPE_VOCABULARY, error);
    }
    if (!tokenizer_folder_lines(folder, FILE_MERGES, add_merge, reader, error)) {
        return false;
    }
    if (json_array_size(reader->list) == 0) {
        error_set(error, ERROR_INPUT,
                  "vocab.json needs this file, which is absent or has no merges" ADVICE_DAMAGED);
        return tokenizer_folder_blame(folder, FILE_MERGES, error);
    }
    return true;
}

json_t *bpe_files_read(const TokenizerFolder *folder, Error *error) {
    MergeReader reader = {folder->json[FILE_BPE_VOCABULARY], json_array()};
    bool ok = read_bpe_files(folder, &reader, error);
    json_t *model =
        ok ? json_pack("{s:s, s:O, s:O}", "type", "BPE", "vocab", reader.ids, "merges", reader.list)
           : NULL;
    if (ok && !model) {
        (void)FAIL_MEMORY(error);
    }
    json_decref(reader.list);
    return model;
}
