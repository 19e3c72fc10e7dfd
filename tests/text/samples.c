#include "text/samples.h"

#include "base/files.h"
#include "base/json.h"

json_t *sample_read(const char *name) {
    Error error;
    Path path;
    assert_ok(path_format(&path, &error, "%s/%s", fixture_path("text"), name), error);
    json_t *sample = json_read_object(path.text, &error);
    assert_ok(sample, error);
    return sample;
}

const char *sample_folder(json_t *files) {
    static int count;
    Error error;
    Path path;
    assert_ok(path_format(&path, &error, "tokenizer-%d", count++), error);
    const char *folder = scratch_path(path.text);
    assert_ok(folder_create(folder, 0700, &error), error);
    const char *name;
    json_t *text;
    json_object_foreach (files, name, text) {
        assert_ok(path_format(&path, &error, "%s/%s", folder, name), error);
        FILE *stream = fopen(path.text, "wb");
        require(stream);
        fwrite(json_string_value(text), 1, json_string_length(text), stream);
        require(fclose(stream) == 0);
    }
    return folder;
}

Tokenizer *sample_load(const char *folder) {
    Error error;
    Tokenizer *tokenizer = tokenizer_load(folder, &error);
    assert_ok(tokenizer, error);
    return tokenizer;
}
