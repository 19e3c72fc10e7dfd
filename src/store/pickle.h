/* Python's pickles (protocols 2 to 5) as plain data. Nothing is imported or called: a call is only
 * recorded. Nothing recurses, so values may nest to any depth, or contain themselves. */
#ifndef PACKTRAIN_STORE_PICKLE_H
#define PACKTRAIN_STORE_PICKLE_H

#include "base/arena.h"
#include "store/cursor.h"

enum { PICKLE_TEXT_LIMIT = 1024 };

typedef enum {
    PICKLE_OTHER, /* its content is not kept: a real, a huge integer, a very long text */
    PICKLE_NONE,
    PICKLE_INTEGER, /* also a bool */
    PICKLE_TEXT,
    PICKLE_TUPLE,
    PICKLE_LIST,
    PICKLE_DICT,       /* also an OrderedDict, less its attributes; items: key, value, key, ... */
    PICKLE_GLOBAL,     /* text: "module.name" */
    PICKLE_CALL,       /* text: the global; items: the arguments */
    PICKLE_PERSISTENT, /* an object that is kept outside the pickle; items: the parts of its id */
} PickleKind;

typedef struct PickleValue {
    PickleKind kind;
    int64_t integer;
    const char *text;
    struct PickleValue **items;
    size_t count, capacity;
} PickleValue;

typedef struct {
    PickleValue *root;
    PickleValue persistent; /* a list of all PICKLE_PERSISTENT values */
} Pickle;

/* The globals that a pickle may name, beside collections.OrderedDict. */
typedef bool PickleAllows(const char *global);

/* Reads one pickle and leaves `input` behind it. Values live in `arena`. Messages have no path. */
bool pickle_read(Cursor *input, PickleAllows *allows, Arena *arena, Pickle *pickle, Error *error);

/* An item, or a PICKLE_OTHER if there is none at `index`. */
const PickleValue *pickle_item(const PickleValue *value, size_t index);

#endif
