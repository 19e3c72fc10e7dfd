#include "store/safetensors.h"
#include "support/support.h"

#include <glob.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "store/weight_checks.h"

#define INDEX "model.safetensors.index.json"
#define TENSOR(name, dtype, shape, offsets)                                                        \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"
#define ONLY(dtype, shape, offsets) "{" TENSOR("a", dtype, shape, offsets) "}"

static void write_raw(const char *name, const char *header, const void *data, size_t data_size) {
    Bytes content = {0};
    BYTES_PUSH(&content, uint64_t, strlen(header));
    bytes_printf(&content, "%s", header);
    bytes_append(&content, data, data_size);
    scratch_write(name, content.data, content.size);
    bytes_free(&content);
}

static void reads_what_python_wrote(void **state) {
    (void)state;
    assert_reads("store/single", "store/tensors.json", "I64");
    assert_reads("store/sharded", "store/tensors.json", "I64");
}

static void refuses_damaged_headers(void **state) {
    (void)state;
    static const struct {
        const char *header, *reason;
    } cases[] = {
        {"", "not a JSON object"},
        {"[]", "not a JSON object"},
        {"{\"a\":1,\"a\":2}", "duplicate"},
        {"{\"a\":1}", "needs a dtype"},
        {ONLY("F32", "[2]", "[0,8,8]"), "two offsets"},
        {ONLY("F32", "2", "[0,8]"), "impossible shape"},
        {ONLY("F32", "[-2]", "[0,8]"), "impossible shape"},
        {ONLY("F32", "[2.0]", "[0,8]"), "impossible shape"},
        {ONLY("F32", "[4611686018427387906]", "[0,8]"), "impossible shape"},
        {ONLY("I8", "[0,4294967296,4294967296]", "[0,8]"), "impossible shape"},
        {ONLY("F32", "[1,1,1,1,1,1,2]", "[0,8]"), "7 dimensions"},
        {ONLY("F32", "[2]", "[8,0]"), "impossible offsets"},
        {ONLY("F32", "[2]", "[-8,0]"), "impossible offsets"},
        {ONLY("F16", "[2]", "[0,8]"), "has 8 bytes, but F16 [2] takes 4"},
        {ONLY("F32", "[1]", "[4,8]"), "follows a gap"},
        {ONLY("F32", "[1]", "[0,4]"), "too long"},
        {ONLY("F32", "[3]", "[0,12]"), "cut short"},
        {ONLY("I8", "[8]", "[0,9223372036854775807]"), "cut short"},
        {"{" TENSOR("a", "F32", "[2]", "[0,8]") "," TENSOR("b", "F32", "[1]", "[4,8]") "}",
         "'b' overlaps"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_raw("damaged/model.safetensors", cases[i].header, (char[8]){0}, 8);
        assert_refused("damaged", "damaged/model.safetensors: ", cases[i].reason);
    }
    scratch_write_text("damaged/model.safetensors", "<!DOCTYPE html>");
    assert_refused("damaged", "model.safetensors: ", "over the limit");
    scratch_write_text("damaged/model.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    assert_refused("damaged", "model.safetensors: ", "git lfs pull");
}

static void survives_cuts_and_changed_bytes(void **state) {
    (void)state;
    Bytes content = {0};
    const char *original = fixture_path("store/single/model.safetensors");
    assert_ok(file_read(original, SIZE_MAX, &content, &weights_error), weights_error);
    require(content.size);
    for (size_t size = 0; size < content.size; size += 7) {
        scratch_write("cut/model.safetensors", content.data, size);
        assert_refused("cut", "model.safetensors: ", size < 8 ? "only" : "cut short");
    }
    for (uint64_t round = 0; round < 300; round++) {
        char *byte = content.data + random_bits(1, round) % content.size;
        char before = *byte;
        *byte = "0123456789-,[]\"\xff"[random_bits(2, round) % 16];
        scratch_write("cut/model.safetensors", content.data, content.size);
        *byte = before;
        reads_or_refuses("cut");
    }
    bytes_free(&content);
}

static void refuses_values_that_are_not_finite(void **state) {
    (void)state;
    const char *headers[] = {ONLY("F16", "[4]", "[0,8]"), ONLY("BF16", "[4]", "[0,8]"),
                             ONLY("F32", "[2]", "[0,8]")};
    const uint16_t data[][4] = {{0, 0x7c00}, {0, 0xffc0}, {0, 0, 0, 0x7f80}};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        write_raw("nan/model.safetensors", headers[i], data[i], sizeof data[i]);
        Weights *weights = open_folder(scratch_path("nan"));
        assert_ok(weights, weights_error);
        assert_false(weights_read(weights, weights_at(weights, 0), (float[4]){0}, &weights_error));
        assert_contains(weights_error.message, "not finite, at element 1");
        weights_close(weights);
    }
}

static void refuses_bad_indexes(void **state) {
    (void)state;
    write_raw("shards/one", ONLY("F32", "[0]", "[0,0]"), NULL, 0);
    write_raw("shards/two", ONLY("F32", "[0]", "[0,0]"), NULL, 0);
    static const struct {
        const char *map, *file, *reason;
    } cases[] = {
        {"[]", INDEX, "no weight_map"},
        {"{\"a\":7}", INDEX, "own folder"},
        {"{\"a\":\"../shards/one\"}", INDEX, "own folder"},
        {"{\"a\":\"/one\"}", INDEX, "own folder"},
        {"{\"a\":\"one\\u0000x\"}", INDEX, "own folder"},
        {"{\"a\":\"three\"}", "three", "has no"},
        {"{\"a\":\"one\",\"b\":\"one\"}", INDEX, "one lacks tensor 'b'"},
        {"{\"a\":\"one\",\"b\":\"two\"}", INDEX, "two holds tensor 'a'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char index[100];
        snprintf(index, sizeof index, "{\"weight_map\":%s}", cases[i].map);
        scratch_write_text("shards/" INDEX, index);
        assert_refused("shards", cases[i].file, cases[i].reason);
    }
}

static void names_formats_that_it_cannot_read(void **state) {
    (void)state;
    scratch_write_text("other/config.json", "{}");
    assert_refused("other", "model.safetensors", "has no");
    scratch_write_text("other/tf_model.h5", "");
    assert_refused("other", "tf_model.h5", "from_tf=True");
}

static const Dims written_dims[] = {{2, {2, 3}}, {0}};

static bool fill_from(void *first, size_t index, float *values, Error *failure) {
    (void)failure;
    for (size_t i = 0; i < dims_product(written_dims[index]); i++) {
        values[i] = *(float *)first + (float)(10 * index + i);
    }
    return true;
}

static bool write_from(const char *file, float first) {
    const char *names[] = {"z \"quoted\"", "a"};
    return safetensors_write(scratch_path(file),
                             (TensorSource){2, names, written_dims, fill_from, &first},
                             &weights_error);
}

static size_t count_files(const char *pattern) {
    glob_t matches = {0};
    glob(scratch_path(pattern), 0, NULL, &matches);
    size_t count = matches.gl_pathc;
    globfree(&matches);
    return count;
}

static void a_failed_write_keeps_the_earlier_file(void **state) {
    (void)state;
    assert_ok(folder_create(scratch_path("written"), 0777, &weights_error), weights_error);
    assert_ok(write_from("written/" MODEL_FILE, 1), weights_error);
    assert_false(write_from("written/" MODEL_FILE, NAN));
    assert_int_equal(weights_error.kind, ERROR_RUN);
    assert_int_equal(count_files("written/*"), 1);

    Bytes content = {0};
    assert_ok(file_read(scratch_path("written/model.safetensors"), 999, &content, &weights_error),
              weights_error);
    assert_int_equal(content.data[0] % 8, 0);
    assert_contains(content.data + 8, "\"__metadata__\":{\"format\":\"pt\"}");
    bytes_free(&content);

    Weights *weights = open_folder(scratch_path("written"));
    assert_ok(weights && write_from("written/" MODEL_FILE, 5),
              weights_error); /* leaves open weights as they were */
    float values[7];
    assert_ok(weights_read(weights, weights_find(weights, "z \"quoted\""), values, &weights_error),
              weights_error);
    assert_ok(weights_read(weights, weights_find(weights, "a"), values + 6, &weights_error),
              weights_error);
    assert_memory_equal(values, ((float[]){1, 2, 3, 4, 5, 6, 11}), sizeof values);
    weights_close(weights);
}

static void removes_stale_shards_and_nothing_else(void **state) {
    (void)state;
    const char *outside = scratch_write_text("outside.safetensors", "");
    const char *notes = scratch_write_text("stale/notes.txt", "");
    scratch_write_text("stale/old.safetensors", "");
    scratch_write_text("stale/" INDEX,
                       "{\"weight_map\":{\"a\":\"old.safetensors\",\"b\":\"old.safetensors\","
                       "\"c\":\"../outside.safetensors\",\"d\":\"notes.txt\","
                       "\"e\":\"model.safetensors\"}}");
    assert_ok(write_from("stale/" MODEL_FILE, 1), weights_error);
    assert_ok(weights_remove_replaced(scratch_path("stale"), false, &weights_error), weights_error);
    assert_true(path_is_file(outside) && path_is_file(notes));
    assert_true(path_is_file(scratch_path("stale/model.safetensors")));
    assert_int_equal(count_files("stale/*"), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_python_wrote),
        cmocka_unit_test(refuses_damaged_headers),
        cmocka_unit_test(survives_cuts_and_changed_bytes),
        cmocka_unit_test(refuses_values_that_are_not_finite),
        cmocka_unit_test(refuses_bad_indexes),
        cmocka_unit_test(names_formats_that_it_cannot_read),
        cmocka_unit_test(a_failed_write_keeps_the_earlier_file),
        cmocka_unit_test(removes_stale_shards_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
