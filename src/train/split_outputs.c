#include "train/split_outputs.h"

#include <stdlib.h>
#include <string.h>

#include "store/safetensors.h"

enum { VALUES, LOSSES, TOTALS, TENSOR_COUNT };
enum { TOTAL_WEIGHT, TOTAL_SECONDS, TOTAL_MICRO_STEPS, TOTAL_COUNT };

static const char *const NAMES[TENSOR_COUNT] = {"outputs", "losses", "totals"};

Outputs split_outputs_view(const SplitOutputs *outputs, const Task *task, Split split) {
    return (Outputs){BYTES_ITEMS(&outputs->values, float),
                     BYTES_COUNT(&outputs->values, float) / task->output_width,
                     task->generates[split] ? &outputs->generated.first : NULL,
                     BYTES_ITEMS(&outputs->losses, float), &outputs->generated.further};
}

void split_outputs_free(SplitOutputs *outputs) {
    bytes_free(&outputs->values);
    bytes_free(&outputs->losses);
    examples_free(&outputs->generated.first);
    examples_free(&outputs->generated.further);
    *outputs = (SplitOutputs){0};
}

const char *split_outputs_file(Split split) {
    return split == SPLIT_EVAL ? "eval_outputs.safetensors" : "predict_outputs.safetensors";
}

static void list_dims(const Task *task, size_t count, Dims *dims) {
    dims[VALUES] = DIMS((int64_t)count, (int64_t)task->output_width);
    dims[LOSSES] = DIMS((int64_t)count);
    dims[TOTALS] = DIMS(TOTAL_COUNT);
}

static bool copy_tensor(void *context, size_t index, float *values, Error *error) {
    (void)error;
    const SplitOutputs *outputs = context;
    const Bytes *array = index == VALUES ? &outputs->values : &outputs->losses;
    if (index == TOTALS) {
        values[TOTAL_WEIGHT] = (float)outputs->weight;
        values[TOTAL_SECONDS] = (float)outputs->seconds;
        values[TOTAL_MICRO_STEPS] = (float)outputs->micro_steps;
    } else {
        memcpy(values, bytes_text(array), array->size);
    }
    return true;
}

bool split_outputs_write(const SplitOutputs *outputs, const Task *task, Split split,
                         const char *folder, Error *error) {
    Dims dims[TENSOR_COUNT];
    list_dims(task, BYTES_COUNT(&outputs->losses, float), dims);
    Path path;
    TensorSource source = {.count = TENSOR_COUNT,
                           .names = NAMES,
                           .dims = dims,
                           .read = copy_tensor,
                           .context = (void *)outputs};
    return path_format(&path, error, "%s/%s", folder, split_outputs_file(split)) &&
           safetensors_write(path.text, source, error);
}

static float *make_room(Bytes *array, size_t count) {
    size_t size = count * sizeof(float);
    array->data = calloc(size + 1, 1);
    *array = (Bytes){array->data, array->data ? size : 0, size + 1, !array->data};
    return BYTES_ITEMS(array, float);
}

bool split_outputs_read(SplitOutputs *outputs, const Task *task, Split split, size_t count,
                        const char *folder, Error *error) {
    Dims dims[TENSOR_COUNT];
    list_dims(task, count, dims);
    Path path;
    Weights *file = path_format(&path, error, "%s/%s", folder, split_outputs_file(split))
                        ? weights_open_file(path.text, error)
                        : NULL;
    float totals[TOTAL_COUNT] = {0};
    float *places[TENSOR_COUNT] = {make_room(&outputs->values, count * task->output_width),
                                   make_room(&outputs->losses, count), totals};
    bool ok = file && (!(outputs->values.failed || outputs->losses.failed) || FAIL_MEMORY(error));
    for (size_t i = 0; ok && i < TENSOR_COUNT; i++) {
        const StoredTensor *stored = weights_find(file, NAMES[i]);
        ok = stored && dims_equal(stored->dims, dims[i])
                 ? weights_read(file, stored, places[i], error)
                 : FAIL_RUN(error,
                            "%s is for other rows; was the data changed during the run? Give the "
                            "command again",
                            path.text);
    }
    weights_close(file);
    outputs->weight = totals[TOTAL_WEIGHT];
    outputs->seconds = totals[TOTAL_SECONDS];
    outputs->micro_steps = (size_t)totals[TOTAL_MICRO_STEPS];
    return ok;
}

void split_outputs_average(SplitOutputs *mean, SplitOutputs *outputs, const Task *task) {
    if (mean->models++ == 0) {
        mean->values = outputs->values;
        outputs->values = (Bytes){0};
    }
    for (size_t i = 0; i < BYTES_COUNT(&outputs->values, float); i += task->output_width) {
        task->kind->average(task, BYTES_ITEMS(&mean->values, float) + i,
                            BYTES_ITEMS(&outputs->values, float) + i, 1 / (double)mean->models);
    }
    mean->weight = outputs->weight;
    mean->seconds += outputs->seconds;
    mean->micro_steps += outputs->micro_steps;
    split_outputs_free(outputs);
}
