#include "text/files/sentencepiece.h"

#include <math.h>
#include <string.h>

#include "text/common/tokenizer_json.h"
#include "text/pipeline/charsmap.h"

/* A key is a field's number and its wire type. */
enum { VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5 };
enum {
    MODEL_PIECE = 1 << 3 | SIZED,
    MODEL_TRAINER = 2 << 3 | SIZED,
    MODEL_NORMALIZER = 3 << 3 | SIZED
};
enum { PIECE_TEXT = 1 << 3 | SIZED, PIECE_SCORE = 2 << 3 | FIXED32, PIECE_TYPE = 3 << 3 | VARINT };
enum { TRAINER_ALGORITHM = 3 << 3 | VARINT, NORMALIZER_TABLE = 2 << 3 | SIZED };

enum {
    TRAINER_SPACE_IS_SUFFIX = 24 << 3 | VARINT,
    NORMALIZER_PREPENDS = 3 << 3 | VARINT,
    NORMALIZER_TRIMS = 4 << 3 | VARINT,
    NORMALIZER_MARKS_SPACES = 5 << 3 | VARINT
};

enum { ALGORITHM_UNIGRAM = 1 };
enum { TYPE_ORDINARY = 1, TYPE_CONTROL = 3, TYPE_USER_DEFINED = 4, TYPE_BYTE = 6 };

typedef struct {
    uint64_t key;
    uint64_t number; /* of a varint */
    Text bytes;      /* of any other type */
} Field;

static bool take_varint(Text *message, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < message->size && i < 10; i++) {
        *number |= (uint64_t)(message->data[i] & 0x7f) << (7 * i);
        if (!(message->data[i] & 0x80)) {
            *message = text_slice(*message, i + 1, message->size);
            return true;
        }
    }
    return false;
}

static bool take_field(Text *message, Field *field) {
    *field = (Field){0};
    if (!take_varint(message, &field->key)) {
        return false;
    }
    uint64_t type = field->key & 7;
    if (type == VARINT) {
        return take_varint(message, &field->number);
    }
    uint64_t size = type == FIXED32 ? 4 : 8;
    bool known = type == SIZED ? take_varint(message, &size) : type == FIXED32 || type == FIXED64;
    if (!known || size > message->size) {
        return false;
    }
    field->bytes = text_slice(*message, 0, size);
    *message = text_slice(*message, size, message->size);
    return true;
}

/* Leaves `found` as it is when the message lacks its key. False for a damaged message. */
static bool find_field(Text message, Field *found) {
    for (Field field; message.size > 0;) {
        if (!take_field(&message, &field)) {
            return false;
        }
        if (field.key == found->key) {
            *found = field;
        }
    }
    return true;
}

static bool refuse_damaged(Error *error) {
    return FAIL_DAMAGED(error, "not a whole SentencePiece model");
}

static bool add_piece(SentencePiece *model, Text message, bool allows_bytes, Error *error) {
    Field text = {.key = PIECE_TEXT}, score = {.key = PIECE_SCORE},
          type = {.key = PIECE_TYPE, .number = TYPE_ORDINARY};
    if (!find_field(message, &text) || !find_field(message, &score) ||
        !find_field(message, &type)) {
        return refuse_damaged(error);
    }
    uint32_t bits = score.bytes.data ? text_little_endian(score.bytes.data) : 0;
    float value;
    memcpy(&value, &bits, sizeof value);
    if (text.bytes.size == 0 || text_valid_size(text.bytes) < text.bytes.size || !isfinite(value)) {
        return refuse_damaged(error);
    }
    if (type.number == TYPE_BYTE && !allows_bytes) {
        return FAIL_INPUT(error,
                          "this class does not support byte fallback; use a tokenizer without it");
    }
    json_t *row = json_pack("[s%, f]", text.bytes.data, text.bytes.size, (double)value);
    model->is_plain &= type.number != TYPE_USER_DEFINED;
    return (json_array_append_new(model->pieces, row) == 0 &&
            (type.number != TYPE_ORDINARY || json_array_append(model->ordinary, row) == 0) &&
            (type.number != TYPE_CONTROL ||
             json_array_append(model->controls, json_array_get(row, 0)) == 0)) ||
           FAIL_MEMORY(error);
}

static bool keeps_default(Text message, uint64_t key, uint64_t usual) {
    Field field = {.key = key, .number = usual};
    return find_field(message, &field) && field.number == usual;
}

bool sentencepiece_read(SentencePiece *model, Text file, bool allows_bytes, Error *error) {
    *model =
        (SentencePiece){.pieces = json_array(), .ordinary = json_array(), .controls = json_array()};
    Field trainer = {.key = MODEL_TRAINER}, normalizer = {.key = MODEL_NORMALIZER};
    Field algorithm = {.key = TRAINER_ALGORITHM, .number = ALGORITHM_UNIGRAM};
    Field table = {.key = NORMALIZER_TABLE};
    /* The normalizer follows the pieces, so a file that is cut between two of them lacks it. */
    if (!find_field(file, &trainer) || !find_field(file, &normalizer) || !normalizer.bytes.data ||
        !find_field(trainer.bytes, &algorithm) || !find_field(normalizer.bytes, &table)) {
        return refuse_damaged(error);
    }
    if (algorithm.number != ALGORITHM_UNIGRAM) {
        return FAIL_INPUT(error, "only SentencePiece's Unigram models are supported; use one");
    }
    model->is_plain = keeps_default(trainer.bytes, TRAINER_SPACE_IS_SUFFIX, false) &&
                      keeps_default(normalizer.bytes, NORMALIZER_PREPENDS, true) &&
                      keeps_default(normalizer.bytes, NORMALIZER_TRIMS, true) &&
                      keeps_default(normalizer.bytes, NORMALIZER_MARKS_SPACES, true);
    for (Field field; take_field(&file, &field);) {
        if (field.key == MODEL_PIECE && !add_piece(model, field.bytes, allows_bytes, error)) {
            return false;
        }
    }
    model->normalizer = table.bytes.size ? charsmap_describe(table.bytes) : json_null();
    return (model->pieces && model->normalizer) || FAIL_MEMORY(error);
}

void sentencepiece_free(SentencePiece *model) {
    json_decref(model->pieces);
    json_decref(model->ordinary);
    json_decref(model->controls);
    json_decref(model->normalizer);
    *model = (SentencePiece){0};
}
