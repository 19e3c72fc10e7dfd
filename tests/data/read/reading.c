#include "data/read/reading.h"

#include <string.h>

#include "base/random.h"
#include "support/support.h"

static ReadRequest request = {.content = CONTENT_SENTENCES};

void reading_expect(Content content) {
    request.content = content;
}

void reading_state(const char *encoding, Header header) {
    request.encoding = encoding;
    request.header = header;
}

static void describe(const Record *record, Bytes *out) {
    bytes_printf(out, "%zu", record->line);
    const char *separator = ":";
    const char *key;
    json_t *value;
    json_object_foreach (record->fields, key, value) {
        bytes_printf(out, "%s%s=", separator, key);
        separator = ",";
        size_t count = json_is_array(value) ? json_array_size(value) : 1;
        for (size_t i = 0; i < count; i++) {
            const char *text =
                json_string_value(json_is_array(value) ? json_array_get(value, i) : value);
            bytes_printf(out, "%s%s", i ? "|" : "", text ? text : "?");
        }
    }
    bytes_printf(out, ";");
}

Reading reading_of(const char *path) {
    Reading reading = {0};
    request.path = path;
    request.listener = recording_listener(&reading.notes);
    Reader *reader = reader_open(request, &reading.error);
    ReadResult result = READ_FAILED;
    Record record;
    while (reader && (result = reader_next(reader, &record, &reading.error)) == READ_RECORD) {
        describe(&record, &reading.records);
        reading.count++;
    }
    reading.failed = result == READ_FAILED;
    reader_close(reader);
    return reading;
}

void reading_free(Reading *reading) {
    bytes_free(&reading->records);
    bytes_free(&reading->notes);
}

static Reading read_case(FileCase file) {
    Reading reading = reading_of(scratch_write_text(file.name, file.content));
    assert_ok(!reading.failed, reading.error);
    return reading;
}

void check_records(const FileCase *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Reading reading = read_case(cases[i]);
        assert_string_equal(bytes_text(&reading.records), cases[i].expected);
        reading_free(&reading);
    }
}

void check_notes(const FileCase *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Reading reading = read_case(cases[i]);
        assert_contains(bytes_text(&reading.notes), cases[i].expected);
        reading_free(&reading);
    }
}

void check_refused(const char *path, const char *expected) {
    Reading reading = reading_of(path);
    if (!reading.failed) {
        fail_test(__FILE__, __LINE__, "%s was read as %.200s", path, bytes_text(&reading.records));
    }
    assert_int_equal(reading.error.kind, ERROR_INPUT);
    assert_contains(reading.error.message, path);
    assert_contains(reading.error.message, expected);
    reading_free(&reading);
}

void check_refusals(const FileCase *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        check_refused(scratch_write_text(cases[i].name, cases[i].content), cases[i].expected);
    }
}

void check_damaged_copies(const char *name, const char *const *samples, size_t count) {
    static const char replacements[] = "\t \n\r#\"{}[],;:\\O1\xff";
    for (uint64_t seed = 0; seed < 1000; seed++) {
        Bytes content = {0};
        bytes_printf(&content, "%s", samples[seed % count]);
        for (uint64_t i = 0; i <= seed % 3; i++) {
            content.data[random_bits(seed, i) % content.size] =
                replacements[random_bits(seed, 10 + i) % sizeof replacements];
        }
        bytes_truncate(&content, random_bits(seed, 20) % (4 * content.size));
        const char *path = scratch_write(name, content.data, content.size);
        Reading reading = reading_of(path);
        if (reading.failed) {
            assert_int_equal(reading.error.kind, ERROR_INPUT);
            assert_contains(reading.error.message, path);
        }
        reading_free(&reading);
        bytes_free(&content);
    }
}

void append_repeated(Bytes *bytes, const char *text, size_t count) {
    size_t size = strlen(text);
    for (size_t i = 0; i < count; i++) {
        bytes_append(bytes, text, size);
    }
}
