/* A model on the devices: its weights, its optimizer's state and the programs that work on them. */
#ifndef PACKTRAIN_PROGRAM_ENGINE_H
#define PACKTRAIN_PROGRAM_ENGINE_H

#include "base/stop.h"
#include "model/pretrained.h"
#include "program/build.h"
#include "program/pool.h"

typedef struct {
    size_t programs; /* compiled, or loaded from the cache */
    size_t compiled;
    double compile_seconds;
    double load_seconds;
} ProgramStats;

/* Set the first three and zero the rest. Close it even after a failure. */
typedef struct {
    const Devices *devices;
    ProgramSpec spec;
    Listener listener;
    Array **state[STATE_GROUP_COUNT]; /* NULL until a program needs the group */
    Program *programs[PROGRAM_COUNT];
    size_t weight_parts;          /* as the weights lie on the devices now */
    const Pretrained *pretrained; /* for saving: the weights that do not train are read from it */
    ProgramStats stats;
    const Stop *stop;  /* NULL, or what may cut an update or an evaluation short */
    ProgramPool *pool; /* NULL, or what is asked first for a program, and owns them all */
} Engine;

/* Copies the weights to the devices, one tensor at a time. Without `pretrained`, a snapshot must
 * supply them. */
bool engine_load_weights(Engine *engine, const Pretrained *pretrained, Error *error);
void engine_close(Engine *engine);

/* Splits weights that were loaded whole, if the spec has come to ask for that. */
bool engine_follow_split(Engine *engine, Error *error);

/* Compiles a program or loads it from the cache, unless the engine has it. Neither needs state. */
bool engine_compile(Engine *engine, ProgramKind kind, Error *error);

/* Loads a program that the engine lacks if it is in the cache. Another thread may meanwhile load
 * the weights. */
void engine_load_cached(Engine *engine, ProgramKind kind);
void engine_unload(Engine *engine, ProgramKind kind);

/* Gets a program and its state ready, unless they are. The keys and values of generation have the
 * size of one kind of layout, so release them before turning to the other. */
bool engine_prepare(Engine *engine, ProgramKind kind, Error *error);

/* Frees a group of state that is no longer needed. */
void engine_release(Engine *engine, StateGroup group);

/* A program that has been started. A zeroed Pending is none. */
typedef struct {
    Launch *launch;
    Array *answers[MAX_ANSWERS];
} Pending;

typedef struct {
    const Packing *packing; /* with the next two, for a program that takes a batch */
    size_t micro_step;
    uint64_t epoch_key;
    const float *settings;   /* for a program that takes them */
    const float *update;     /* likewise; NULL unless the loss is joint */
    const int32_t *integers; /* likewise, device by device */
} Feed;

/* Fails with ERROR_STOPPED once a stop is requested, as starting an evaluation does too. */
bool engine_check_stop(const Engine *engine, Error *error);

/* Returns while the devices work. The engine's state is then that after the program. */
bool engine_start(Engine *engine, ProgramKind kind, Feed feed, Pending *pending, Error *error);

/* Waits; the answers can then be read. */
bool pending_wait(Pending *pending, Error *error);
void pending_free(Pending *pending);

#endif
