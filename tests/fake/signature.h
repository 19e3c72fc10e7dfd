/* What the fake reads in a program's text and compile options. */
#ifndef PACKTRAIN_TESTS_FAKE_SIGNATURE_H
#define PACKTRAIN_TESTS_FAKE_SIGNATURE_H

#include "base/bytes.h"
#include "base/shape.h"
#include "device/devices.h"

typedef struct {
    Shape shape;
    bool donated;
} Operand;

typedef struct {
    Bytes arguments; /* of Operand, like the next */
    Bytes results;
    int replicas;
    int ids[MAX_HOST_DEVICES]; /* of each replica's device */
} Signature;

/* Free it even if this fails. */
bool signature_read(Signature *signature, const char *text, const Bytes *options, Error *error);
void signature_free(Signature *signature);

#endif
