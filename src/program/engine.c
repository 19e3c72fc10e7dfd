#include "program/engine.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "data/batch/batch.h"

static bool allocate_group(Engine *engine, StateGroup group, Error *error) {
    engine->state[group] = calloc(state_count(&engine->spec, group) + 1, sizeof(Array *));
    return engine->state[group] || FAIL_MEMORY(error);
}

static bool upload_weight(Engine *engine, StateGroup group, size_t index, void *values,
                          Error *error) {
    const ProgramSpec *spec = &engine->spec;
    Array **array = &engine->state[group][index];
    arrays_free(array, 1);
    *array = group == STATE_UNAVERAGED && spec_is_frozen(spec, index)
                 ? array_zeros(engine->devices, state_shape(spec, group, index), error)
                 : shard_upload(engine->devices, spec_weight_shard(spec, index),
                                spec_whole_weight(spec, index), values, error);
    return *array != NULL;
}

bool engine_load_weights(Engine *engine, const Pretrained *pretrained, Error *error) {
    const ProgramSpec *spec = &engine->spec;
    bool averages = pretrained && spec->averages;
    bool ok = allocate_group(engine, STATE_WEIGHTS, error) &&
              (!averages || allocate_group(engine, STATE_UNAVERAGED, error));
    engine->weight_parts = spec->weight_parts;
    for (size_t i = 0; ok && pretrained && i < state_count(spec, STATE_WEIGHTS); i++) {
        Shape whole = spec_whole_weight(spec, i);
        void *values = shard_allocate(spec_weight_shard(spec, i), whole, error);
        ok = values && pretrained_read_as(pretrained, i, whole.dtype, values, error) &&
             upload_weight(engine, STATE_WEIGHTS, i, values, error) &&
             (!averages || upload_weight(engine, STATE_UNAVERAGED, i, values, error));
        free(values);
    }
    return ok;
}

static bool split_weight(Engine *engine, StateGroup group, size_t index, Error *error) {
    Shard shard = spec_weight_shard(&engine->spec, index);
    if (!engine->state[group] || !shard.is_split ||
        state_shape(&engine->spec, group, index).dims.rank == 0) {
        return true;
    }
    Shape whole = spec_whole_weight(&engine->spec, index);
    void *values = shard_allocate(shard, whole, error);
    bool ok = values && array_read(engine->state[group][index], 0, whole, values, error) &&
              upload_weight(engine, group, index, values, error);
    free(values);
    return ok;
}

bool engine_follow_split(Engine *engine, Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && engine->weight_parts != engine->spec.weight_parts &&
                       i < state_count(&engine->spec, STATE_WEIGHTS);
         i++) {
        ok = split_weight(engine, STATE_WEIGHTS, i, error) &&
             split_weight(engine, STATE_UNAVERAGED, i, error);
    }
    engine->weight_parts = engine->spec.weight_parts;
    return ok;
}

void engine_release(Engine *engine, StateGroup group) {
    if (engine->state[group]) {
        arrays_free(engine->state[group], state_count(&engine->spec, group));
        free(engine->state[group]);
        engine->state[group] = NULL;
    }
}

void engine_close(Engine *engine) {
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        engine_release(engine, group);
    }
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        engine_unload(engine, kind);
    }
}

static bool start_at_zero(Engine *engine, LayoutKind layout, StateGroup group, Error *error) {
    ProgramSpec spec = spec_in_layouts(&engine->spec, layout);
    bool ok = allocate_group(engine, group, error);
    for (size_t i = 0; ok && i < state_count(&engine->spec, group); i++) {
        engine->state[group][i] = array_zeros(engine->devices, state_shape(&spec, group, i), error);
        ok = engine->state[group][i] != NULL;
    }
    return ok;
}

static Program *keep(Engine *engine, const ProgramSource *source, Program *program, Error *error) {
    return program && engine->pool ? program_pool_add(engine->pool, source, program, error)
                                   : program;
}

static bool load_cached(Engine *engine, ProgramKind kind, const ProgramSource *source) {
    engine->programs[kind] = engine->pool ? program_pool_find(engine->pool, source) : NULL;
    if (engine->programs[kind]) {
        return true;
    }
    double start = clock_seconds();
    engine->programs[kind] =
        keep(engine, source, program_load_cached(engine->devices, source), &(Error){0});
    if (engine->programs[kind]) {
        engine->stats.programs++;
        engine->stats.load_seconds += clock_seconds() - start;
        event_note(engine->listener, "Loaded the %s program from the cache", SIGNATURES[kind].name);
    }
    return engine->programs[kind] != NULL;
}

static void compile(Engine *engine, ProgramKind kind, const ProgramSource *source, Error *error) {
    Listener listener = engine->listener;
    double start = clock_seconds();
    event_note(listener, "Compiling the %s program", SIGNATURES[kind].name);
    engine->programs[kind] =
        keep(engine, source, program_compile(engine->devices, source, listener, error), error);
    engine->stats.programs++;
    engine->stats.compiled++;
    engine->stats.compile_seconds += clock_seconds() - start;
}

void engine_load_cached(Engine *engine, ProgramKind kind) {
    ProgramSource source;
    Error ignored; /* engine_compile meets it again */
    if (build_program(&engine->spec, kind, &source, &ignored)) {
        load_cached(engine, kind, &source);
    }
    bytes_free(&source.text);
}

bool engine_compile(Engine *engine, ProgramKind kind, Error *error) {
    if (!engine->programs[kind]) {
        ProgramSource source;
        if (build_program(&engine->spec, kind, &source, error) &&
            !load_cached(engine, kind, &source)) {
            compile(engine, kind, &source, error);
        }
        bytes_free(&source.text);
    }
    return engine->programs[kind] != NULL;
}

void engine_unload(Engine *engine, ProgramKind kind) {
    if (!engine->pool) {
        program_free(engine->programs[kind]);
    }
    engine->programs[kind] = NULL;
}

bool engine_prepare(Engine *engine, ProgramKind kind, Error *error) {
    bool ok = engine_compile(engine, kind, error);
    for (StateGroup group = 0; ok && group < STATE_GROUP_COUNT; group++) {
        if (SIGNATURES[kind].access[group] != ACCESS_NONE && !engine->state[group]) {
            ok = start_at_zero(engine, SIGNATURES[kind].layout, group, error);
        }
    }
    return ok;
}

static bool upload_batch(const Engine *engine, Feed feed, Array *arrays[2], Error *error) {
    Layout layout = feed.packing->layout;
    const ModelConfig *config = &engine->spec.model->config;
    int32_t *integers = calloc(layout.devices, shape_bytes(batch_integer_shape(layout)));
    float *floats = calloc(layout.devices, shape_bytes(batch_float_shape(layout)));
    if ((integers && floats) || FAIL_MEMORY(error)) {
        int32_t uncounted = config->positions_skip_pad ? (int32_t)config->pad_token : -1;
        batch_fill((BatchRequest){feed.packing, feed.micro_step, feed.epoch_key, uncounted,
                                  (int32_t)config->start_token, feed.update != NULL},
                   integers, floats);
        arrays[0] = array_distribute(engine->devices, batch_integer_shape(layout), integers, error);
        arrays[1] =
            arrays[0] ? array_distribute(engine->devices, batch_float_shape(layout), floats, error)
                      : NULL;
    }
    free(integers);
    free(floats);
    return arrays[1] != NULL;
}

/* Moves the results into the state, and what is left of them into the answers. */
static void take_results(Engine *engine, const Signature *signature, Array **results,
                         Pending *pending) {
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        if (signature->access[group] == ACCESS_REPLACE) {
            size_t count = state_count(&engine->spec, group);
            arrays_free(engine->state[group], count);
            memcpy(engine->state[group], results, count * sizeof *results);
            results += count;
        }
    }
    memcpy(pending->answers, results, signature->answer_count * sizeof *results);
}

static bool launch(Engine *engine, ProgramKind kind, Array *const *fed, size_t fed_count,
                   Pending *pending, Error *error) {
    const Signature *signature = &SIGNATURES[kind];
    Bytes arguments = {0};
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        if (signature->access[group] != ACCESS_NONE) {
            bytes_append(&arguments, engine->state[group],
                         state_count(&engine->spec, group) * sizeof(Array *));
        }
    }
    bytes_append(&arguments, fed, fed_count * sizeof *fed);
    Array **results = calloc(BYTES_COUNT(&arguments, Array *) + MAX_ANSWERS, sizeof *results);
    if (results && !arguments.failed) {
        pending->launch =
            program_start(engine->programs[kind], BYTES_ITEMS(&arguments, Array *), results, error);
        if (pending->launch) {
            take_results(engine, signature, results, pending);
        }
    } else {
        (void)FAIL_MEMORY(error);
    }
    free(results);
    bytes_free(&arguments);
    return pending->launch != NULL;
}

bool engine_check_stop(const Engine *engine, Error *error) {
    if (engine->stop && engine->stop->is_requested) {
        error_set(error, ERROR_STOPPED, "stopped on request");
        return false;
    }
    return true;
}

bool engine_start(Engine *engine, ProgramKind kind, Feed feed, Pending *pending, Error *error) {
    *pending = (Pending){0};
    Array *fed[4] = {0};
    size_t count = 0;
    bool ok = (program_trains(kind) || engine_check_stop(engine, error)) &&
              engine_prepare(engine, kind, error);
    if (ok && SIGNATURES[kind].takes_batch) {
        ok = upload_batch(engine, feed, fed, error);
        count = 2;
    }
    if (ok && SIGNATURES[kind].takes_integers) {
        fed[count] = array_distribute(engine->devices, program_integer_shape(&engine->spec, kind),
                                      feed.integers, error);
        ok = fed[count++] != NULL;
    }
    if (ok && SIGNATURES[kind].takes_settings) {
        fed[count] = array_replicate(engine->devices, (Shape){DTYPE_F32, DIMS(STEP_SETTING_COUNT)},
                                     feed.settings, error);
        ok = fed[count++] != NULL;
    }
    if (ok && SIGNATURES[kind].takes_update && feed.update) {
        fed[count] = array_replicate(engine->devices, program_update_shape(&engine->spec),
                                     feed.update, error);
        ok = fed[count++] != NULL;
    }
    ok = ok && launch(engine, kind, fed, count, pending, error);
    arrays_free(fed, count);
    return ok;
}

bool pending_wait(Pending *pending, Error *error) {
    Launch *running = pending->launch;
    pending->launch = NULL;
    return launch_finish(running, error);
}

void pending_free(Pending *pending) {
    pending_wait(pending, NULL);
    arrays_free(pending->answers, MAX_ANSWERS);
}
