#include "fake/signature.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

enum { MOST_PARAMETERS = 3302 }; /* what a TPU v3 has been reported to take */

typedef struct {
    const char *at;
    const char *end;
} Span;

/* Moves past the next `word`. */
static bool skip_to(Span *span, const char *word) {
    const char *found = memmem(span->at, (size_t)(span->end - span->at), word, strlen(word));
    span->at = found ? found + strlen(word) : span->at;
    return found != NULL;
}

/* From the likes of "2x3xf32>". */
static bool read_shape(const char *text, Shape *shape) {
    static const char *const TYPES[] = {
        [DTYPE_F32] = "f32>", [DTYPE_BF16] = "bf16>", [DTYPE_F16] = "f16>",
        [DTYPE_I32] = "i32>", [DTYPE_U32] = "ui32>",  [DTYPE_BOOL] = "i1>",
    };
    while (isdigit((unsigned char)*text) && shape->dims.rank < MAX_RANK) {
        char *end = NULL;
        shape->dims.at[shape->dims.rank++] = strtoll(text, &end, 10);
        text = end + (*end == 'x');
    }
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (string_starts_with(text, TYPES[i])) {
            shape->dtype = (DType)i;
            return true;
        }
    }
    return false;
}

static bool read_operands(Span list, Bytes *operands) {
    while (skip_to(&list, "tensor<")) {
        Operand operand = {0};
        if (!read_shape(list.at, &operand.shape) || !skip_to(&list, ">")) {
            return false;
        }
        operand.donated = string_starts_with(list.at, " {tf.aliasing_output");
        bytes_append(operands, &operand, sizeof operand);
    }
    return !operands->failed;
}

static uint64_t read_varint(Span *proto) {
    uint64_t value = 0;
    for (int shift = 0; proto->at < proto->end && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*proto->at++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return value;
}

/* A field of a protocol buffer that has only integers and nested parts. Empty if it is absent. */
static Span find_field(Span proto, uint64_t number) {
    while (proto.at < proto.end) {
        uint64_t key = read_varint(&proto);
        const char *start = proto.at;
        uint64_t value = read_varint(&proto);
        if ((key & 7) == 2 && value <= (uint64_t)(proto.end - proto.at)) {
            start = proto.at;
            proto.at += value;
        }
        if (key >> 3 == number) {
            return (Span){start, proto.at};
        }
    }
    return (Span){proto.end, proto.end};
}

static uint64_t integer_field(Span proto, uint64_t number) {
    Span field = find_field(proto, number);
    return read_varint(&field);
}

static bool read_options(Signature *signature, Span options, Error *error) {
    if (skip_to(&(Span){options.at, options.end}, "xla_cpu_")) {
        return FAIL_INPUT(error, "No such compile option: 'xla_cpu_*'");
    }
    size_t parameters = integer_field(options, 2) ? 1 : BYTES_COUNT(&signature->arguments, Operand);
    if (parameters > MOST_PARAMETERS) {
        return FAIL_INPUT(error,
                          "Computation requires more parameters (%zu) than supported (limit %d)",
                          parameters, MOST_PARAMETERS);
    }
    Span build = find_field(options, 3);
    Span assignment = find_field(build, 9);
    Span ids = find_field(find_field(assignment, 3), 1);
    while (ids.at < ids.end && signature->replicas < MAX_HOST_DEVICES) {
        signature->ids[signature->replicas++] = (int)read_varint(&ids);
    }
    uint64_t replicas = (uint64_t)signature->replicas;
    return (replicas > 0 && integer_field(build, 4) == replicas && integer_field(build, 5) == 1 &&
            integer_field(assignment, 1) == replicas && integer_field(assignment, 2) == 1) ||
           FAIL_INPUT(error, "the counts of replicas and partitions do not match the assignment");
}

bool signature_read(Signature *signature, const char *text, const Bytes *options, Error *error) {
    *signature = (Signature){0};
    const char *arguments = strstr(text, "@main(");
    const char *results = arguments ? strstr(arguments, ") -> ") : NULL;
    const char *body = results ? strchr(results, '\n') : NULL;
    if (!body || !read_operands((Span){arguments, results}, &signature->arguments) ||
        !read_operands((Span){results, body}, &signature->results)) {
        return FAIL_INPUT(error, "Failed to parse the module");
    }
    const char *proto = bytes_text(options);
    return read_options(signature, (Span){proto, proto + options->size}, error);
}

void signature_free(Signature *signature) {
    bytes_free(&signature->arguments);
    bytes_free(&signature->results);
}
