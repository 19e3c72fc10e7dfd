#include "store/pickle.h"

#include <string.h>

#include "base/bytes.h"
#include "base/strings.h"

#define ORDERED_DICT "collections.OrderedDict"

/* A step is an opcode or an item put in a container, so their limit bounds the time, the stack,
 * the memo and all values. A tensor takes about 60. */
enum { STEP_LIMIT = 1000000 };

typedef struct {
    Cursor *input;
    PickleAllows *allows;
    Arena *arena;
    Pickle *pickle;
    Error *error;
    size_t steps;
    PickleValue stack, memo; /* lists; the memo may have gaps */
    Bytes marks;             /* size_t: heights of the stack */
} Machine;

static bool fail_malformed(const Machine *machine) {
    return FAIL_INPUT(machine->error, "its pickle is malformed");
}

static bool count_step(Machine *machine) {
    return ++machine->steps <= STEP_LIMIT ||
           FAIL_INPUT(machine->error, "its pickle takes more than the limit of %d steps",
                      STEP_LIMIT);
}

static bool append(Machine *machine, PickleValue *container, PickleValue *item) {
    if (container->count == container->capacity) {
        size_t capacity = 2 * container->capacity + 2;
        PickleValue **items = arena_alloc(machine->arena, capacity, sizeof *items);
        if (!items) {
            return FAIL_MEMORY(machine->error);
        }
        for (size_t i = 0; i < container->count; i++) {
            items[i] = container->items[i];
        }
        container->items = items;
        container->capacity = capacity;
    }
    container->items[container->count++] = item;
    return true;
}

static bool extend(Machine *machine, PickleValue *container, const PickleValue *from) {
    bool ok = true;
    for (size_t i = 0; ok && i < from->count; i++) {
        ok = count_step(machine) && append(machine, container, from->items[i]);
    }
    return ok;
}

/* The new value, or NULL. */
static PickleValue *push(Machine *machine, PickleValue value) {
    PickleValue *kept = arena_alloc(machine->arena, 1, sizeof *kept);
    if (!(kept || FAIL_MEMORY(machine->error)) || !append(machine, &machine->stack, kept)) {
        return NULL;
    }
    *kept = value;
    return kept;
}

/* How many values lie above the last mark; the others are out of reach. */
static size_t reach(const Machine *machine) {
    size_t marks = BYTES_COUNT(&machine->marks, size_t);
    return machine->stack.count - (marks ? BYTES_ITEMS(&machine->marks, size_t)[marks - 1] : 0);
}

static PickleValue *top(const Machine *machine) {
    if (!reach(machine)) {
        fail_malformed(machine);
        return NULL;
    }
    return machine->stack.items[machine->stack.count - 1];
}

static PickleValue *top_of_kind(const Machine *machine, PickleKind kind) {
    PickleValue *value = top(machine);
    return value && (value->kind == kind || fail_malformed(machine)) ? value : NULL;
}

static PickleValue *pop(Machine *machine, PickleKind kind) {
    PickleValue *value = top_of_kind(machine, kind);
    machine->stack.count -= value != NULL;
    return value;
}

enum { TO_MARK = -1 };

/* Pops `count` values, or all above the last mark and the mark. They last until the next push. */
static bool pop_many(Machine *machine, int count, PickleValue *popped) {
    size_t size = count == TO_MARK ? reach(machine) : (size_t)count;
    if (count == TO_MARK ? !machine->marks.size : size > reach(machine)) {
        return fail_malformed(machine);
    }
    if (count == TO_MARK) {
        bytes_truncate(&machine->marks, machine->marks.size - sizeof(size_t));
    }
    machine->stack.count -= size;
    *popped = (PickleValue){.items = size ? machine->stack.items + machine->stack.count : NULL,
                            .count = size};
    return true;
}

static bool push_tuple(Machine *machine, int count) {
    PickleValue popped;
    PickleValue tuple = {.kind = PICKLE_TUPLE};
    return pop_many(machine, count, &popped) && extend(machine, &tuple, &popped) &&
           push(machine, tuple);
}

static bool add_items(Machine *machine, PickleKind kind, int count) {
    PickleValue popped;
    PickleValue *container = pop_many(machine, count, &popped) ? top_of_kind(machine, kind) : NULL;
    return container && (kind != PICKLE_DICT || popped.count % 2 == 0 || fail_malformed(machine)) &&
           extend(machine, container, &popped);
}

static bool push_integer(Machine *machine, int64_t integer) {
    return push(machine, (PickleValue){.kind = PICKLE_INTEGER, .integer = integer});
}

static bool push_signed(Machine *machine, uint64_t size) {
    Cursor digits = cursor_take(machine->input, size);
    if (digits.left > sizeof(int64_t)) {
        return push(machine, (PickleValue){0});
    }
    int64_t integer = digits.left && digits.at[digits.left - 1] & 0x80 ? -1 : 0;
    memcpy(&integer, digits.at, digits.left);
    return push_integer(machine, integer);
}

static bool push_text(Machine *machine, Cursor bytes) {
    if (bytes.left > PICKLE_TEXT_LIMIT || memchr(bytes.at, '\0', bytes.left)) {
        return push(machine, (PickleValue){0});
    }
    const char *text = arena_copy(machine->arena, bytes.at, bytes.left);
    return (text || FAIL_MEMORY(machine->error)) &&
           push(machine, (PickleValue){.kind = PICKLE_TEXT, .text = text});
}

static bool push_global(Machine *machine) {
    const PickleValue *name = pop(machine, PICKLE_TEXT);
    const PickleValue *module = name ? pop(machine, PICKLE_TEXT) : NULL;
    if (!module) {
        return false;
    }
    const char *global = arena_printf(machine->arena, "%s.%s", module->text, name->text);
    if (!global) {
        return FAIL_MEMORY(machine->error);
    }
    if (!string_equal(global, ORDERED_DICT) && !machine->allows(global)) {
        return FAIL_INPUT(machine->error,
                          "its pickle needs the Python object '%.200s', but only tensors are read "
                          "and no code is run",
                          global);
    }
    return push(machine, (PickleValue){.kind = PICKLE_GLOBAL, .text = global});
}

static bool push_global_from_lines(Machine *machine) {
    Cursor module = cursor_line(machine->input);
    Cursor name = cursor_line(machine->input);
    return push_text(machine, module) && push_text(machine, name) && push_global(machine);
}

static bool push_call(Machine *machine) {
    const PickleValue *arguments = pop(machine, PICKLE_TUPLE);
    const PickleValue *callee = arguments ? pop(machine, PICKLE_GLOBAL) : NULL;
    if (!callee) {
        return false;
    }
    if (!string_equal(callee->text, ORDERED_DICT)) {
        PickleValue call = {.kind = PICKLE_CALL, .text = callee->text};
        return extend(machine, &call, arguments) && push(machine, call);
    }
    /* Python 2 passes the content as a list of pairs; Python 3 sets it afterwards. */
    const PickleValue *pairs = pickle_item(arguments, 0);
    PickleValue dict = {.kind = PICKLE_DICT};
    bool ok = true;
    for (size_t i = 0; ok && i < pairs->count; i++) {
        ok = pairs->items[i]->count == 2 ? extend(machine, &dict, pairs->items[i])
                                         : fail_malformed(machine);
    }
    return ok && push(machine, dict);
}

static bool push_persistent(Machine *machine) {
    const PickleValue *id = pop(machine, PICKLE_TUPLE);
    PickleValue *value = id ? push(machine, (PickleValue){.kind = PICKLE_PERSISTENT}) : NULL;
    return value && extend(machine, value, id) &&
           append(machine, &machine->pickle->persistent, value);
}

static bool remember(Machine *machine, uint64_t index) {
    PickleValue *value = top(machine);
    bool ok = value && (index <= machine->steps || fail_malformed(machine));
    while (ok && machine->memo.count <= index) {
        ok = append(machine, &machine->memo, NULL);
    }
    if (ok) {
        machine->memo.items[index] = value;
    }
    return ok;
}

static bool recall(Machine *machine, uint64_t index) {
    PickleValue *value = index < machine->memo.count ? machine->memo.items[index] : NULL;
    return value ? append(machine, &machine->stack, value) : fail_malformed(machine);
}

/* The comments give the opcodes' names in Python's pickletools. */
static bool interpret(Machine *machine, unsigned opcode) {
    Cursor *input = machine->input;
    switch (opcode) {
    case 0x80: /* PROTO */
    case 0x95: /* FRAME */
        cursor_take(input, opcode == 0x80 ? 1 : 8);
        return true;
    case '(': /* MARK */
        BYTES_PUSH(&machine->marks, size_t, machine->stack.count);
        return !machine->marks.failed || FAIL_MEMORY(machine->error);
    case 'N': /* NONE */
        return push(machine, (PickleValue){.kind = PICKLE_NONE});
    case 0x88: /* NEWTRUE */
    case 0x89: /* NEWFALSE */
        return push_integer(machine, opcode == 0x88);
    case 'K': /* BININT1 */
    case 'M': /* BININT2 */
        return push_integer(machine, (int64_t)cursor_number(input, opcode == 'K' ? 1 : 2));
    case 'J':  /* BININT */
    case 0x8a: /* LONG1 */
        return push_signed(machine, opcode == 'J' ? 4 : cursor_number(input, 1));
    case 'G': /* BINFLOAT */
        cursor_take(input, 8);
        return push(machine, (PickleValue){0});
    case 'U':  /* SHORT_BINSTRING */
    case 0x8c: /* SHORT_BINUNICODE */
        return push_text(machine, cursor_take(input, cursor_number(input, 1)));
    case 'T': /* BINSTRING */
    case 'X': /* BINUNICODE */
        return push_text(machine, cursor_take(input, cursor_number(input, 4)));
    case ')': /* EMPTY_TUPLE */
    case 't': /* TUPLE */
        return push_tuple(machine, opcode == ')' ? 0 : TO_MARK);
    case 0x85: /* TUPLE1 */
    case 0x86: /* TUPLE2 */
    case 0x87: /* TUPLE3 */
        return push_tuple(machine, (int)opcode - 0x84);
    case ']': /* EMPTY_LIST */
    case '}': /* EMPTY_DICT */
        return push(machine, (PickleValue){.kind = opcode == ']' ? PICKLE_LIST : PICKLE_DICT});
    case 'a': /* APPEND */
    case 'e': /* APPENDS */
        return add_items(machine, PICKLE_LIST, opcode == 'a' ? 1 : TO_MARK);
    case 's': /* SETITEM */
    case 'u': /* SETITEMS */
        return add_items(machine, PICKLE_DICT, opcode == 's' ? 2 : TO_MARK);
    case 'q': /* BINPUT */
    case 'r': /* LONG_BINPUT */
        return remember(machine, cursor_number(input, opcode == 'q' ? 1 : 4));
    case 0x94: /* MEMOIZE */
        return remember(machine, machine->memo.count);
    case 'h': /* BINGET */
    case 'j': /* LONG_BINGET */
        return recall(machine, cursor_number(input, opcode == 'h' ? 1 : 4));
    case 'c': /* GLOBAL */
        return push_global_from_lines(machine);
    case 0x93: /* STACK_GLOBAL */
        return push_global(machine);
    case 'R': /* REDUCE */
        return push_call(machine);
    case 'b': /* BUILD: the attributes of an OrderedDict, such as _metadata */
        return pop_many(machine, 1, &(PickleValue){0}) && top_of_kind(machine, PICKLE_DICT);
    case 'Q': /* BINPERSID */
        return push_persistent(machine);
    case '.': /* STOP */
        machine->pickle->root = top(machine);
        return machine->pickle->root;
    default:
        return FAIL_INPUT(machine->error,
                          "its pickle has the opcode 0x%02x, which saved tensors do not need",
                          opcode);
    }
}

bool pickle_read(Cursor *input, PickleAllows *allows, Arena *arena, Pickle *pickle, Error *error) {
    *pickle = (Pickle){.persistent.kind = PICKLE_LIST};
    Machine machine = {
        .input = input, .allows = allows, .arena = arena, .pickle = pickle, .error = error};
    bool ok = true;
    while (ok && !pickle->root) {
        ok = count_step(&machine) && interpret(&machine, (unsigned)cursor_number(input, 1));
    }
    bytes_free(&machine.marks);
    return input->ran_out ? FAIL_INPUT(error, "its pickle is cut short") : ok;
}

const PickleValue *pickle_item(const PickleValue *value, size_t index) {
    static const PickleValue missing = {0};
    return index < value->count ? value->items[index] : &missing;
}
