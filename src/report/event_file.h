/* Private to src/report: TensorBoard's file format, which is protocol buffers in TFRecords.
 * Each function appends one record. */
#ifndef PACKTRAIN_REPORT_EVENT_FILE_H
#define PACKTRAIN_REPORT_EVENT_FILE_H

#include <stdint.h>

#include "base/bytes.h"

/* A file's first record. */
void event_file_version(Bytes *out);

/* Readers forget what earlier files of the folder hold from `step` on. */
void event_file_start(Bytes *out, uint64_t step);

void event_file_scalar(Bytes *out, const char *tag, uint64_t step, double value);
void event_file_text(Bytes *out, const char *tag, uint64_t step, const char *markdown);

#endif
