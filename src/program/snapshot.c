#include "program/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "device/scratch.h"
#include "store/tensor_file.h"

static Shard shard_of(const Snapshot *snapshot, size_t index) {
    const ProgramSpec *spec = &snapshot->engine->spec;
    StatePlace place = snapshot->places[index];
    return place.group == STATE_OPTIMIZER ? spec_shard(spec, place.index / state_moments(spec))
                                          : (Shard){0};
}

static Shape shape_of(const Snapshot *snapshot, size_t index) {
    StatePlace place = snapshot->places[index];
    return state_shape(&snapshot->engine->spec, place.group, place.index);
}

static Array **array_of(const Snapshot *snapshot, size_t index) {
    StatePlace place = snapshot->places[index];
    return &snapshot->engine->state[place.group][place.index];
}

static bool add_tensor(Snapshot *snapshot, StatePlace place) {
    const ProgramSpec *spec = &snapshot->engine->spec;
    size_t moments = place.group == STATE_OPTIMIZER ? state_moments(spec) : 1;
    const Parameter *parameter = parameters_at(spec_parameters(spec), place.index / moments);
    size_t index = snapshot->count++;
    snapshot->places[index] = place;
    snapshot->dims[index] =
        shard_of(snapshot, index).is_split ? parameter->dims : shape_of(snapshot, index).dims;
    const char *suffix = place.group == STATE_OPTIMIZER
                             ? optimizer_moment_name(spec_optimizer(spec, place.index / moments),
                                                     place.index % moments)
                             : "unaveraged";
    snapshot->names[index] =
        place.group == STATE_WEIGHTS
            ? parameter->name
            : arena_printf(&snapshot->strings, "%s.%s", parameter->name, suffix);
    return snapshot->names[index] != NULL;
}

static bool add_group(Snapshot *snapshot, StateGroup group) {
    const ProgramSpec *spec = &snapshot->engine->spec;
    bool ok = true;
    for (size_t i = 0; ok && i < state_count(spec, group); i++) {
        /* The scalars are the count of updates, and placeholders. */
        ok = state_shape(spec, group, i).dims.rank == 0 ||
             add_tensor(snapshot, (StatePlace){group, i});
    }
    return ok;
}

bool snapshot_open(Snapshot *snapshot, const Engine *engine, Hosts *hosts, StateGroup group,
                   Error *error) {
    scratch_release();
    size_t most = state_count(&engine->spec, group) + state_count(&engine->spec, STATE_UNAVERAGED);
    *snapshot = (Snapshot){.engine = engine,
                           .hosts = hosts,
                           .names = calloc(most, sizeof *snapshot->names),
                           .dims = calloc(most, sizeof *snapshot->dims),
                           .places = calloc(most, sizeof *snapshot->places),
                           .copies = calloc(most, sizeof *snapshot->copies)};
    return (snapshot->names && snapshot->dims && snapshot->places && snapshot->copies &&
            add_group(snapshot, group) &&
            (group != STATE_OPTIMIZER || add_group(snapshot, STATE_UNAVERAGED))) ||
           FAIL_MEMORY(error);
}

void snapshot_free(Snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->count; i++) {
        free(snapshot->copies[i]);
    }
    free(snapshot->names);
    free(snapshot->dims);
    free(snapshot->places);
    free(snapshot->copies);
    arena_free(&snapshot->strings);
    *snapshot = (Snapshot){0};
}

int64_t snapshot_bytes(const Snapshot *snapshot) {
    size_t values = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        values += dims_product(snapshot->dims[i]);
    }
    return (int64_t)(values * sizeof(float));
}

static float *allocate_parts(const Snapshot *snapshot, size_t index, Error *error) {
    float *parts = calloc((size_t)devices_count(snapshot->engine->devices),
                          shape_bytes(shape_of(snapshot, index)));
    (void)(parts || FAIL_MEMORY(error));
    return parts;
}

/* Copies between a matrix and its parts, which lie device by device and keep their padding. */
static void rearrange(float *matrix, Dims dims, float *parts, Shard shard, bool joins) {
    size_t width = (size_t)dims.at[1];
    size_t part_height = (size_t)shard.dims.at[0];
    size_t part_width = (size_t)shard.dims.at[1];
    for (size_t row = 0; row < (size_t)dims.at[0]; row++) {
        for (size_t column = 0; column < width; column += part_width) {
            size_t device = shard.axis == 0 ? row / part_height : column / part_width;
            float *in_part = parts + (device * part_height + row % part_height) * part_width;
            float *in_matrix = matrix + row * width + column;
            memcpy(joins ? in_matrix : in_part, joins ? in_part : in_matrix,
                   smaller(part_width, width - column) * sizeof *matrix);
        }
    }
}

static bool read_devices(const Snapshot *snapshot, size_t index, float *values, Error *error) {
    Array *array = *array_of(snapshot, index);
    Shard shard = shard_of(snapshot, index);
    if (!shard.is_split) {
        return array_read(array, 0, shape_of(snapshot, index), values, error);
    }
    float *parts = allocate_parts(snapshot, index, error);
    bool ok =
        parts && hosts_gather(snapshot->hosts, array, shape_of(snapshot, index), parts, error);
    if (ok) {
        rearrange(values, snapshot->dims[index], parts, shard, true);
    }
    free(parts);
    return ok;
}

bool snapshot_take(Snapshot *snapshot, bool keeps, Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < snapshot->count; i++) {
        if (keeps || shard_of(snapshot, i).is_split) {
            float *values = calloc(dims_product(snapshot->dims[i]), sizeof *values);
            ok = values ? read_devices(snapshot, i, values, error) : FAIL_MEMORY(error);
            snapshot->copies[i] = keeps ? values : NULL;
            free(keeps ? NULL : values);
        }
    }
    return ok;
}

static bool read_tensor(void *context, size_t index, float *values, Error *error) {
    const Snapshot *snapshot = context;
    size_t count = dims_product(snapshot->dims[index]);
    if (snapshot->copies[index]) {
        memcpy(values, snapshot->copies[index], count * sizeof *values);
    } else if (!read_devices(snapshot, index, values, error)) {
        return false;
    }
    return first_non_finite(values, count) == count ||
           FAIL_RUN(error,
                    "%s is no longer finite, so the model is not saved; lower --learning_rate",
                    snapshot->names[index]);
}

TensorSource snapshot_source(Snapshot *snapshot) {
    return (TensorSource){snapshot->count, snapshot->names, snapshot->dims, read_tensor, snapshot};
}

static Array *upload(const Snapshot *snapshot, size_t index, float *values, Error *error) {
    const Devices *devices = snapshot->engine->devices;
    Shard shard = shard_of(snapshot, index);
    if (!shard.is_split) {
        return array_replicate(devices, shape_of(snapshot, index), values, error);
    }
    float *parts = allocate_parts(snapshot, index, error);
    if (!parts) {
        return NULL;
    }
    rearrange(values, snapshot->dims[index], parts, shard, false);
    Array *array = array_distribute(devices, shape_of(snapshot, index), parts, error);
    free(parts);
    return array;
}

static bool restore_tensor(const Snapshot *snapshot, size_t index, const Weights *file,
                           const char *path, Error *error) {
    const StoredTensor *stored = weights_find(file, snapshot->names[index]);
    if (!stored || !dims_equal(stored->dims, snapshot->dims[index])) {
        return FAIL_INPUT(error, "%s has no tensor %s of %s; it belongs to another run", path,
                          snapshot->names[index], dims_text(snapshot->dims[index]).text);
    }
    Array **array = array_of(snapshot, index);
    arrays_free(array, 1);
    float *values = calloc(dims_product(stored->dims), sizeof *values);
    if (values ? weights_read(file, stored, values, error) : FAIL_MEMORY(error)) {
        *array = upload(snapshot, index, values, error);
    }
    free(values);
    return *array != NULL;
}

bool snapshot_restore(Engine *engine, StateGroup group, const char *path, Error *error) {
    Snapshot snapshot;
    bool ok = snapshot_open(&snapshot, engine, NULL, group, error);
    if (ok && snapshot.count > 0) {
        Weights *file = weights_open_file(path, error);
        ok = file != NULL;
        for (size_t i = 0; ok && i < snapshot.count; i++) {
            ok = restore_tensor(&snapshot, i, file, path, error);
        }
        weights_close(file);
    }
    snapshot_free(&snapshot);
    return ok;
}
