/* Windows-1252, in which Excel and Notepad save Western European text. It includes Latin-1. */
#ifndef PACKTRAIN_DATA_READ_WESTERN_H
#define PACKTRAIN_DATA_READ_WESTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The character that starts at `at`, or -1 if the byte has none or starts what is surely UTF-8. */
int32_t western_character(const uint8_t *at, size_t left);

/* Nearly any bytes are valid Windows-1252, so this asks whether they look like its languages
 * rather than like another script or damaged UTF-8. */
bool western_is_likely(const uint8_t *bytes, size_t size);

#endif
