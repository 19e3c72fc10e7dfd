#include "text/samples.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/json.h"
#include "base/strings.h"

json_t *sample_read(const char *name) {
    Error error;
    Path path;
    assert_ok(path_format(&path, &error, "%s/%s", fixture_path("text"), name), error);
    json_t *sample = json_read_object(path.text, &error);
    assert_ok(sample, error);
    return sample;
}

json_t *sample_cases(void) {
    const char *names[] = {"cases.json", "subwords.json", "t5.json", "pipelines.json",
                           "relatives.json"};
    json_t *cases = json_array();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_t *sample = sample_read(names[i]);
        size_t index;
        json_t *each;
        json_array_foreach (json_object_get(sample, "cases"), index, each) {
            json_object_set(each, "texts", json_object_get(sample, "texts"));
            json_array_append(cases, each);
        }
        require(index > 0);
        json_decref(sample);
    }
    return cases;
}

json_t *sample_files(json_t *cases, const char *name) {
    for (size_t i = 0;; i++) {
        json_t *each = json_array_get(cases, i);
        require(each);
        if (string_equal(json_string_value(json_object_get(each, "name")), name)) {
            return json_object_get(each, "files");
        }
    }
}

static void write_decoded(FILE *stream, const char *text, size_t size) {
    unsigned char *bytes = malloc(size);
    require(bytes);
    int count = EVP_DecodeBlock(bytes, (const unsigned char *)text, (int)size);
    require(count > 0);
    fwrite(bytes, 1, (size_t)count - (text[size - 1] == '=') - (text[size - 2] == '='), stream);
    free(bytes);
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
        if (string_ends_with(name, ".model")) {
            write_decoded(stream, json_string_value(text), json_string_length(text));
        } else {
            fwrite(json_string_value(text), 1, json_string_length(text), stream);
        }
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

void sample_check_ids(Bytes *ids, const json_t *expected, json_t *reference, const char *what,
                      size_t index) {
    bool same = BYTES_COUNT(ids, int32_t) == json_array_size(expected);
    for (size_t i = 0; same && i < json_array_size(expected); i++) {
        require(ids->data);
        same = BYTES_ITEMS(ids, int32_t)[i] == json_integer_value(json_array_get(expected, i));
    }
    bytes_free(ids);
    if (!same) {
        fail_test(__FILE__, __LINE__, "'%s' differs in %s %zu",
                  json_string_value(json_object_get(reference, "name")), what, index);
    }
}

void sample_check_texts(const Tokenizer *tokenizer, json_t *reference, bool words) {
    const char *key = words ? "word_ids" : "ids";
    TokenFrame frame = tokenizer_frame(tokenizer);
    size_t index;
    json_t *text;
    json_array_foreach (json_object_get(reference, "texts"), index, text) {
        Error error;
        Bytes ids = {0};
        bytes_append(&ids, frame.before, frame.before_count * sizeof(int32_t));
        assert_ok((words ? tokenizer_encode_word : tokenizer_encode)(
                      tokenizer, json_string_value(text), json_string_length(text), &ids, &error),
                  error);
        bytes_append(&ids, frame.after, frame.after_count * sizeof(int32_t));
        sample_check_ids(&ids, json_array_get(json_object_get(reference, key), index), reference,
                         key, index);
    }
    require(index > 0);
}

static Bytes ids_of(const json_t *list) {
    Bytes ids = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        BYTES_PUSH(&ids, int32_t, (int32_t)json_integer_value(json_array_get(list, i)));
    }
    return ids;
}

void sample_check_decoded(const Tokenizer *tokenizer, const Bytes *ids, bool tidy,
                          const char *expected, size_t size) {
    /* What is already there must stay, and must not be tidied with what follows. */
    static const char earlier[] = "a . ";
    Error error;
    Bytes text = {0};
    bytes_printf(&text, "%s", earlier);
    assert_ok(tokenizer_decode(tokenizer, BYTES_ITEMS(ids, int32_t), BYTES_COUNT(ids, int32_t),
                               tidy, &text, &error),
              error);
    assert_memory_equal(text.data, earlier, strlen(earlier));
    assert_string_equal(text.data + strlen(earlier), expected);
    assert_int_equal(text.size, strlen(earlier) + size);
    assert_memory_equal(text.data + strlen(earlier), expected, size);
    bytes_free(&text);
}

void sample_check_decodings(const Tokenizer *tokenizer, json_t *references) {
    size_t index;
    json_t *row;
    json_array_foreach (json_object_get(references, "decodings"), index, row) {
        Bytes ids = ids_of(json_array_get(row, 0));
        for (size_t tidy = 0; tidy < 2; tidy++) {
            json_t *text = json_array_get(row, 1 + tidy);
            sample_check_decoded(tokenizer, &ids, tidy, json_string_value(text),
                                 json_string_length(text));
        }
        bytes_free(&ids);
    }
    require(index > 0);
}

void sample_check_before_and_after_saving(const char *name,
                                          void (*check)(const Tokenizer *, json_t *reference)) {
    json_t *sample = sample_read(name);
    size_t index;
    json_t *each;
    json_array_foreach (json_object_get(sample, "cases"), index, each) {
        json_object_set(each, "texts", json_object_get(sample, "texts"));
        const char *folder = sample_folder(json_object_get(each, "files"));
        for (int round = 0; round < 2; round++) {
            Error error;
            Tokenizer *tokenizer = sample_load(folder);
            check(tokenizer, each);
            assert_ok(tokenizer_save(tokenizer, folder, &error), error);
            tokenizer_free(tokenizer);
        }
    }
    require(index > 0);
    json_decref(sample);
}
