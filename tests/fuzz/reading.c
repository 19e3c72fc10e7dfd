#include "fuzz/reading.h"

#include <string.h>
#include <zip.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/files.h"
#include "base/strings.h"
#include "data/read/format.h"

enum { STRETCHED_ONE_IN = 1024, LONGEST_PERIOD = 3, SEED_BYTES = 600 };

/* Inputs are far shorter than the decoder's chunks and the reader's sample. So in a few, some bytes
 * in the middle are repeated until the sample ends in the second half. That also shows quadratic
 * time. A checksum picks them, so that a slow input's descendants are not slow too. */
static const char *write_file(const char *name, Text file) {
    uLong checksum = crc32_z(0, (const Bytef *)file.data, file.size);
    size_t period = 1 + checksum / STRETCHED_ONE_IN % LONGEST_PERIOD;
    if (checksum % STRETCHED_ONE_IN || file.size < 2 * period) {
        return fuzz_write(name, file);
    }
    static char stretched[SAMPLE_BYTES + FUZZ_INPUT_LIMIT];
    FUZZ_CHECK(file.size <= FUZZ_INPUT_LIMIT);
    size_t half = file.size / 2;
    size_t resume = SAMPLE_BYTES - half / 2;
    memcpy(stretched, file.data, half);
    for (size_t at = half; at < resume; at++) {
        stretched[at] = stretched[at - period];
    }
    memcpy(stretched + resume, file.data + half, file.size - half);
    return fuzz_write(name, (Text){stretched, resume + file.size - half});
}

static void check_string(const char *text, size_t size) {
    FUZZ_CHECK_WITH(strlen(text) == size && text_valid_size((Text){text, size}) == size, text);
}

static void check_value(json_t *value) {
    if (json_is_string(value)) {
        check_string(json_string_value(value), json_string_length(value));
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        check_value(json_array_get(value, i));
    }
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        check_string(key, strlen(key));
        check_value(member);
    }
}

/* Lists with lines of their own are the columns of one sentence. */
static void check_columns(const Record *record) {
    size_t count = json_array_size(json_object_get(record->fields, "tokens"));
    const char *key;
    json_t *column;
    json_object_foreach (record->fields, key, column) {
        FUZZ_CHECK_WITH(!json_is_array(column) || json_array_size(column) == count, key);
    }
    for (size_t i = 0, line = record->line; i < count; line = record_item_line(record, i++)) {
        FUZZ_CHECK(record_item_line(record, i) >= line);
    }
}

static void check_record(const Record *record) {
    FUZZ_CHECK(json_is_object(record->fields));
    check_value(record->fields);
    if (record->item_lines && json_object_get(record->fields, "tokens")) {
        check_columns(record);
    }
}

bool fuzz_read_records(Text input, const Way *ways, size_t count) {
    if (input.size == 0) {
        return false;
    }
    Way way = ways[(uint8_t)(input.data[0] - 'a') % count];
    const char *path = write_file(way.name, text_slice(input, 1, input.size));
    Error error = {0};
    /* The first byte's upper part stands for the flags. */
    static const char *const encodings[] = {NULL, "cp1252", "utf-16le", "shift_jis"};
    size_t flags = (uint8_t)(input.data[0] - 'a') / count;
    ReadRequest request = {path,
                           way.content,
                           encodings[flags / 3 % COUNT_OF(encodings)],
                           fuzz_listener(),
                           (Header)(flags % 3),
                           NULL};
    Reader *reader = reader_open(request, &error);
    if (!reader) {
        return fuzz_refused(&error, path);
    }
    Record record;
    ReadResult result;
    for (size_t line = 1; (result = reader_next(reader, &record, &error)) == READ_RECORD;) {
        FUZZ_CHECK(record.line >= line && string_equal(record.path, path));
        line = record.line;
        check_record(&record);
    }
    FUZZ_CHECK(reader_next(reader, &record, &error) == result);
    reader_close(reader);
    return result == READ_END || fuzz_refused(&error, path);
}

static void add_seed(size_t first, Text file) {
    Bytes seed = {0};
    BYTES_PUSH(&seed, uint8_t, (uint8_t)first);
    bytes_append(&seed, file.data, file.size);
    fuzz_add_seed(fuzz_text(&seed));
    bytes_free(&seed);
}

void fuzz_add_data_seed(const char *path, Text content, const Way *ways, size_t count) {
    if (content.size > SEED_BYTES) {
        const char *end = memchr(content.data + SEED_BYTES, '\n', content.size - SEED_BYTES);
        content.size = end ? (size_t)(end + 1 - content.data) : content.size;
    }
    for (size_t i = 0; i < count; i++) {
        if (string_equal(strrchr(path, '.'), strrchr(ways[i].name, '.'))) {
            add_seed('a' + i, content);
        }
    }
}

static void add_utf16(const char *ascii, bool is_big_endian) {
    Bytes file = {0};
    bytes_append(&file, is_big_endian ? "\xfe\xff" : "\xff\xfe", 2);
    for (; *ascii; ascii++) {
        char unit[2] = {0};
        unit[is_big_endian] = *ascii;
        bytes_append(&file, unit, sizeof unit);
    }
    add_seed('a', fuzz_text(&file));
    bytes_free(&file);
}

static void add_gzipped(const char *ascii) {
    enum { WITH_GZIP_HEADER = MAX_WBITS + 16 };
    Bytef packed[SEED_BYTES];
    z_stream zlib = {.next_in = (const Bytef *)ascii,
                     .avail_in = (uInt)strlen(ascii),
                     .next_out = packed,
                     .avail_out = sizeof packed};
    FUZZ_CHECK(deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, WITH_GZIP_HEADER, MAX_MEM_LEVEL,
                            Z_DEFAULT_STRATEGY) == Z_OK);
    FUZZ_CHECK(deflate(&zlib, Z_FINISH) == Z_STREAM_END);
    add_seed('a', (Text){(const char *)packed, zlib.total_out});
    deflateEnd(&zlib);
}

static void add_zipped(const char *ascii) {
    const char *path = fuzz_write("seed.zip", (Text){"", 0});
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    FUZZ_CHECK(zip &&
               zip_file_add(zip, "data", zip_source_buffer(zip, ascii, strlen(ascii), 0), 0) == 0);
    FUZZ_CHECK(zip_file_set_mtime(zip, 0, 0, 0) == 0 && zip_close(zip) == 0);
    Bytes file = {0};
    Error error;
    FUZZ_CHECK_WITH(file_read(path, SEED_BYTES, &file, &error), error.message);
    add_seed('a', fuzz_text(&file));
    bytes_free(&file);
}

void fuzz_add_data_forms(const char *ascii) {
    add_utf16(ascii, false);
    add_utf16(ascii, true);
    add_gzipped(ascii);
    add_zipped(ascii);
}
