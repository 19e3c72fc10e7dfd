#include "store/weight_checks.h"

#include <stdlib.h>

#include "base/json.h"
#include "support/support.h"

Error weights_error;

Weights *open_folder(const char *path) {
    Repo *repo = repo_open((RepoRequest){.name = path}, &weights_error);
    assert_ok(repo, weights_error);
    Weights *weights = weights_open(repo, &weights_error);
    repo_close(repo);
    return weights;
}

void assert_refused(const char *folder, const char *file, const char *reason) {
    assert_null(open_folder(scratch_path(folder)));
    assert_int_equal(weights_error.kind, ERROR_INPUT);
    assert_contains(weights_error.message, file);
    assert_contains(weights_error.message, reason);
}

static void check_tensor(const Weights *weights, const char *name, const json_t *expected,
                         const char *integer_type) {
    const StoredTensor *tensor = weights_find(weights, name);
    require(tensor);
    const json_t *shape = json_object_get(expected, "shape");
    assert_int_equal(tensor->dims.rank, json_array_size(shape));
    for (size_t i = 0; i < json_array_size(shape); i++) {
        assert_int_equal(tensor->dims.at[i], json_integer_value(json_array_get(shape, i)));
    }
    float values[16];
    const json_t *stored = json_object_get(expected, "values");
    assert_int_equal(weights_read(weights, tensor, values, &weights_error), json_is_array(stored));
    if (json_is_null(stored)) {
        assert_contains(weights_error.message, "'position_ids' is stored as ");
        assert_contains(weights_error.message, integer_type);
    }
    for (size_t i = 0; i < json_array_size(stored); i++) {
        float value = (float)json_real_value(json_array_get(stored, i));
        assert_memory_equal(&values[i], &value, sizeof value);
    }
}

void assert_reads(const char *folder, const char *expected_file, const char *integer_type) {
    json_t *expected = json_read_object(fixture_path(expected_file), &weights_error);
    Weights *weights = open_folder(fixture_path(folder));
    assert_ok(expected && weights, weights_error);
    assert_int_equal(weights_count(weights), json_object_size(expected));
    for (size_t i = 0; i < weights_count(weights); i++) {
        const char *name = weights_at(weights, i)->name;
        check_tensor(weights, name, json_object_get(expected, name), integer_type);
    }
    assert_null(weights_find(weights, "absent"));
    weights_close(weights);
    json_decref(expected);
}

bool reads_or_refuses(const char *folder) {
    Weights *weights = open_folder(scratch_path(folder));
    if (!weights) {
        assert_int_equal(weights_error.kind, ERROR_INPUT);
        return false;
    }
    for (size_t i = 0; i < weights_count(weights); i++) {
        const StoredTensor *tensor = weights_at(weights, i);
        float *values = malloc(dims_product(tensor->dims) * sizeof *values + 1);
        require(values);
        assert_true(weights_read(weights, tensor, values, &weights_error) ||
                    weights_error.kind == ERROR_INPUT);
        free(values);
    }
    weights_close(weights);
    return true;
}
