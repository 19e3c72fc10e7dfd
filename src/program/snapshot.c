#include "program/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "device/scratch.h"
#include "model/lora.h"
#include "store/tensor_file.h"

static size_t parameter_of(const ProgramSpec *spec, StatePlace place) {
    return place.group == STATE_OPTIMIZER ? place.index / state_moments(spec) : place.index;
}

static Shard shard_of(const ProgramSpec *spec, StatePlace place) {
    return (place.group == STATE_OPTIMIZER ? spec_shard
                                           : spec_weight_shard)(spec, parameter_of(spec, place));
}

/* As the devices hold it, but whole. */
static Shape shape_of(const ProgramSpec *spec, StatePlace place) {
    Shape shape = state_shape(spec, place.group, place.index);
    if (shard_of(spec, place).is_split) {
        shape.dims = parameters_at(spec_parameters(spec), parameter_of(spec, place))->dims;
    }
    return shape;
}

/* A frozen weight comes from the files that the run started with, unless one device has it as it
 * was there. */
static bool is_on_file(const ProgramSpec *spec, StatePlace place) {
    return place.group == STATE_WEIGHTS && spec_is_frozen(spec, place.index) &&
           (shard_of(spec, place).is_split || shape_of(spec, place).dtype != DTYPE_F32);
}

static bool add_tensor(Snapshot *snapshot, StatePlace place) {
    const ProgramSpec *spec = &snapshot->engine->spec;
    size_t number = parameter_of(spec, place);
    const char *name =
        model_saved_name(spec->model, parameters_at(spec_parameters(spec), number)->name);
    size_t index = snapshot->count++;
    snapshot->places[index] = place;
    snapshot->dims[index] = shape_of(spec, place).dims;
    const char *suffix =
        place.group == STATE_OPTIMIZER
            ? optimizer_moment_name(spec_optimizer(spec, number), place.index % state_moments(spec))
            : "unaveraged";
    snapshot->names[index] = place.group != STATE_WEIGHTS
                                 ? arena_printf(&snapshot->strings, "%s.%s", name, suffix)
                             : spec->model->adapter && !snapshot->merges
                                 ? arena_printf(&snapshot->strings, ADAPTER_PREFIX "%s", name)
                                 : name;
    return snapshot->names[index] != NULL;
}

static bool is_listed(const Snapshot *snapshot, StatePlace place) {
    const ProgramSpec *spec = &snapshot->engine->spec;
    if (place.group != STATE_WEIGHTS) { /* the scalars are the count of updates, and placeholders */
        return state_shape(spec, place.group, place.index).dims.rank > 0;
    }
    const Parameter *parameter = parameters_at(spec_parameters(spec), place.index);
    return snapshot->merges ? !parameter->is_factor
                            : parameter->in_adapter || !spec->model->adapter;
}

static bool add_group(Snapshot *snapshot, StateGroup group) {
    bool ok = true;
    for (size_t i = 0; ok && i < state_count(&snapshot->engine->spec, group); i++) {
        ok = !is_listed(snapshot, (StatePlace){group, i}) ||
             add_tensor(snapshot, (StatePlace){group, i});
    }
    return ok;
}

bool snapshot_open(Snapshot *snapshot, const Engine *engine, Hosts *hosts, SnapshotKind kind,
                   Error *error) {
    scratch_release();
    StateGroup group = kind == SNAPSHOT_OPTIMIZER ? STATE_OPTIMIZER : STATE_WEIGHTS;
    size_t most = state_count(&engine->spec, group) + state_count(&engine->spec, STATE_UNAVERAGED);
    *snapshot = (Snapshot){.engine = engine,
                           .hosts = hosts,
                           .merges = kind == SNAPSHOT_MERGED,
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

static bool read_place(const Snapshot *snapshot, StatePlace place, float *values, Error *error) {
    const Engine *engine = snapshot->engine;
    if (is_on_file(&engine->spec, place)) {
        return pretrained_read(engine->pretrained, place.index, values, error);
    }
    Array *array = engine->state[place.group][place.index];
    Shard shard = shard_of(&engine->spec, place);
    Shape whole = shape_of(&engine->spec, place);
    if (!shard.is_split) {
        return array_read(array, 0, whole, values, error);
    }
    Shape part = {DTYPE_F32, shard.dims};
    if (shard.axis == 0 && shard.padding == 0) { /* the parts lie in order already */
        return hosts_gather(snapshot->hosts, array, part, values, error);
    }
    void *parts = shard_allocate(shard, whole, error);
    bool ok = parts && hosts_gather(snapshot->hosts, array, part, parts, error);
    if (ok) {
        shard_join(shard, whole, parts, values);
    }
    free(parts);
    return ok;
}

static bool read_weight(const void *snapshot, size_t parameter, float *values, Error *error) {
    return read_place(snapshot, (StatePlace){STATE_WEIGHTS, parameter}, values, error);
}

static bool read_devices(const Snapshot *snapshot, size_t index, float *values, Error *error) {
    StatePlace place = snapshot->places[index];
    return snapshot->merges
               ? lora_read_merged(spec_parameters(&snapshot->engine->spec), place.index,
                                  (ParameterReader){read_weight, snapshot}, values, error)
               : read_place(snapshot, place, values, error);
}

static bool take(Snapshot *snapshot, bool keeps, bool only_split, Error *error) {
    const ProgramSpec *spec = &snapshot->engine->spec;
    bool ok = true;
    for (size_t i = 0; ok && i < snapshot->count; i++) {
        StatePlace place = snapshot->places[i];
        if (!is_on_file(spec, place) &&
            ((keeps && !only_split) || shard_of(spec, place).is_split)) {
            float *values = calloc(dims_product(snapshot->dims[i]), sizeof *values);
            ok = values ? read_devices(snapshot, i, values, error) : FAIL_MEMORY(error);
            snapshot->copies[i] = keeps ? values : NULL;
            free(keeps ? NULL : values);
        }
    }
    return ok;
}

bool snapshot_take(Snapshot *snapshot, bool keeps, Error *error) {
    return take(snapshot, keeps, false, error);
}

bool snapshot_take_split(Snapshot *snapshot, bool keeps, Error *error) {
    return take(snapshot, keeps, true, error);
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

static bool restore_tensor(const Snapshot *snapshot, size_t index, const Weights *file,
                           const char *path, Error *error) {
    const StoredTensor *stored = weights_find(file, snapshot->names[index]);
    if (!stored || !dims_equal(stored->dims, snapshot->dims[index])) {
        return FAIL_INPUT(error, "%s has no tensor %s of %s; it belongs to another run", path,
                          snapshot->names[index], dims_text(snapshot->dims[index]).text);
    }
    const Engine *engine = snapshot->engine;
    StatePlace place = snapshot->places[index];
    Shard shard = shard_of(&engine->spec, place);
    Shape whole = shape_of(&engine->spec, place);
    Array **array = &engine->state[place.group][place.index];
    arrays_free(array, 1);
    void *values = shard_allocate(shard, whole, error);
    if (values && weights_read_as(stored, whole.dtype, values, NULL, error)) {
        *array = shard_upload(engine->devices, shard, whole, values, error);
    }
    free(values);
    return *array != NULL;
}

bool snapshot_restore(Engine *engine, SnapshotKind kind, const char *path, Error *error) {
    Snapshot snapshot;
    bool ok = snapshot_open(&snapshot, engine, NULL, kind, error);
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
