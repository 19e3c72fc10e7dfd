#include "report/event_file.h"

#include <string.h>
#include <time.h>

/* From TensorBoard's event.proto, summary.proto and tensor.proto. */
enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };
enum { RECORD_TIME = 1, RECORD_STEP, RECORD_VERSION, RECORD_SUMMARY = 5, RECORD_SESSION = 7 };
enum { SESSION_STATUS = 1, STATUS_START = 1 };
enum { SUMMARY_VALUE = 1, VALUE_TAG = 1, VALUE_SCALAR, VALUE_TENSOR = 8, VALUE_METADATA };
enum { METADATA_PLUGIN = 1, PLUGIN_NAME = 1 };
enum { TENSOR_TYPE = 1, TENSOR_STRING = 8, TYPE_STRING = 7 };

static void put_little_endian(Bytes *out, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++) {
        BYTES_PUSH(out, uint8_t, (uint8_t)(value >> 8 * i));
    }
}

static void put_varint(Bytes *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        put_little_endian(out, value | 0x80, 1);
    }
    put_little_endian(out, value, 1);
}

static void put_key(Bytes *out, unsigned field, unsigned wire) {
    put_varint(out, field << 3 | wire);
}

static void put_integer(Bytes *out, unsigned field, uint64_t value) {
    put_key(out, field, WIRE_VARINT);
    put_varint(out, value);
}

static void put_text(Bytes *out, unsigned field, const char *text) {
    put_key(out, field, WIRE_BYTES);
    put_varint(out, strlen(text));
    bytes_append(out, text, strlen(text));
}

/* Frees `message`. */
static void put_message(Bytes *out, unsigned field, Bytes *message) {
    put_key(out, field, WIRE_BYTES);
    put_varint(out, message->size);
    bytes_append(out, bytes_text(message), message->size);
    out->failed |= message->failed;
    bytes_free(message);
}

/* The bytes, and then their masked CRC-32C. Frees them. */
static void put_checked(Bytes *out, Bytes *bytes) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < bytes->size; i++) {
        crc ^= (uint8_t)bytes->data[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78U : 0);
        }
    }
    crc = ~crc;
    bytes_append(out, bytes_text(bytes), bytes->size);
    put_little_endian(out, (crc >> 15 | crc << 17) + 0xa282ead8U, sizeof crc);
    out->failed |= bytes->failed;
    bytes_free(bytes);
}

static Bytes begin_record(uint64_t step) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    double time = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    uint64_t bits = 0;
    memcpy(&bits, &time, sizeof bits);
    Bytes record = {0};
    put_key(&record, RECORD_TIME, WIRE_64_BITS);
    put_little_endian(&record, bits, sizeof bits);
    put_integer(&record, RECORD_STEP, step);
    return record;
}

static void end_record(Bytes *out, Bytes *record) {
    Bytes size = {0};
    put_little_endian(&size, record->size, sizeof(uint64_t));
    put_checked(out, &size);
    put_checked(out, record);
}

void event_file_version(Bytes *out) {
    Bytes record = begin_record(0);
    put_text(&record, RECORD_VERSION, "brain.Event:2");
    end_record(out, &record);
}

void event_file_start(Bytes *out, uint64_t step) {
    Bytes record = begin_record(step);
    Bytes session = {0};
    put_integer(&session, SESSION_STATUS, STATUS_START);
    put_message(&record, RECORD_SESSION, &session);
    end_record(out, &record);
}

static void put_summary(Bytes *out, uint64_t step, Bytes *value) {
    Bytes record = begin_record(step);
    Bytes summary = {0};
    put_message(&summary, SUMMARY_VALUE, value);
    put_message(&record, RECORD_SUMMARY, &summary);
    end_record(out, &record);
}

void event_file_scalar(Bytes *out, const char *tag, uint64_t step, double value) {
    float single = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    Bytes entry = {0};
    put_text(&entry, VALUE_TAG, tag);
    put_key(&entry, VALUE_SCALAR, WIRE_32_BITS);
    put_little_endian(&entry, bits, sizeof bits);
    put_summary(out, step, &entry);
}

void event_file_text(Bytes *out, const char *tag, uint64_t step, const char *markdown) {
    Bytes tensor = {0};
    put_integer(&tensor, TENSOR_TYPE, TYPE_STRING);
    put_text(&tensor, TENSOR_STRING, markdown);
    Bytes plugin = {0};
    put_text(&plugin, PLUGIN_NAME, "text");
    Bytes metadata = {0};
    put_message(&metadata, METADATA_PLUGIN, &plugin);
    Bytes entry = {0};
    put_text(&entry, VALUE_TAG, tag);
    put_message(&entry, VALUE_TENSOR, &tensor);
    put_message(&entry, VALUE_METADATA, &metadata);
    put_summary(out, step, &entry);
}
