/* Private to src/options: the table as data, and access to a field through its row. */
#ifndef PACKTRAIN_OPTIONS_ROW_H
#define PACKTRAIN_OPTIONS_ROW_H

#include <stddef.h>

#include "options/options.h"

typedef enum {
    OPTION_BOOL,
    OPTION_INTEGER,
    OPTION_SIZE, /* bytes, with a unit */
    OPTION_REAL,
    OPTION_DURATION, /* seconds, with units */
    OPTION_TEXT,     /* this and the following are held as strings */
    OPTION_PATH,
    OPTION_CHOICE,
    OPTION_LIST,
    OPTION_OBJECT,
} OptionType;

typedef enum {
    GROUP_MODEL,
    GROUP_LORA,
    GROUP_DATA,
    GROUP_GENERATION,
    GROUP_RUN,
    GROUP_BATCHES,
    GROUP_OPTIMIZER,
    GROUP_REPORTS,
    GROUP_SAVING,
    GROUP_HUB,
    GROUP_DEVICES,
    GROUP_MEMORY,
    /* Flags that do not work here, and what a value other than a neutral one gets. */
    GROUP_NEEDLESS, /* cannot matter: a note */
    GROUP_LACKING,  /* an effect is missing, but the result is the same: a warning */
    GROUP_REFUSED,  /* the result would differ: an error */
} OptionGroup;

/* Lists of words are separated by spaces. Fields from `old` on may be NULL. */
typedef struct {
    const char *name;
    size_t offset; /* of its field in Options */
    OptionType type;
    OptionGroup group;
    const char *fallback; /* the default, or NULL for unset */
    const char *help;
    const char *old;        /* other spellings of the name */
    const char *tasks;      /* the tasks that take it; NULL for all */
    const char *matters_in; /* if the other tasks take it, but only to note that it has no effect */
    const char *own_name_in; /* the tasks in which its default is the task's name */
    const char *glue_in;     /* the tasks in which it names a data set of GLUE */
    const char *range;       /* an interval, as in "[0,1)"; "[1,)" has no upper end */
    const char *choices;     /* each "canonical" or "canonical=other=spellings" */
    const char *lacking;     /* choices of Transformers that are refused */
    const char *needless;    /* choices of Transformers that become the default, with a note */
    const char *advice;      /* what the user is told in either case */
    const char *bare;        /* the value of the flag given alone; a BOOL's is always true */
    const char *neutral;     /* values that, like the default, ask for nothing */
    OptionRole role;         /* if not that of its group */
    bool several;            /* its values are joined by newlines: a PATH, or a LIST with commas */
    bool may_be_empty;       /* a TEXT for which the empty string is a value */
    bool secret;             /* the value never appears in a message */
} OptionRow;

extern const OptionRow OPTION_ROWS[OPTION_COUNT];

#define ROW(name) (&OPTION_ROWS[OPTION_ROW_##name])
#define GIVEN(options, name) ((options)->given[OPTION_ROW_##name])

bool option_works(const OptionRow *row);
bool option_applies(const OptionRow *row, const char *task);

/* What joins the row's values in its field, or NULL if it takes only one. */
const char *option_separator(const OptionRow *row);

/* Whether both are flags that do not work, for one reason. */
bool option_same_reason(const OptionRow *a, const OptionRow *b);

/* Parses `value` into the row's field and records it as given; NULL restores the default. */
bool option_assign(Options *options, const OptionRow *row, const char *value, Error *error);

/* The field of a row whose type is held as a string. */
const char *option_text(const Options *options, const OptionRow *row);

/* Whether the field holds its default or one of the row's neutral values. */
bool option_is_neutral(const Options *options, const OptionRow *row);

/* Appends what a CHOICE or a row with a range accepts: "no, steps or epoch", "at least 1". */
void option_describe_values(const OptionRow *row, Bytes *text);

#endif
