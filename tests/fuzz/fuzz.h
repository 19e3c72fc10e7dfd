/* A fuzz target is a file fuzz_NAME.c that defines FUZZ_TARGET. The files in seeds/NAME are seeds
 * of it, and dictionaries/NAME.dict lists its format's words. Both are optional. */
#ifndef PACKTRAIN_TESTS_FUZZ_H
#define PACKTRAIN_TESTS_FUZZ_H

#include <jansson.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/event.h"
#include "text/common/unicode.h"

typedef struct {
    const char *name;
    bool (*run)(Text input); /* whether the parser accepted it; a broken promise aborts */
    void (*add_seeds)(void); /* those that come from elsewhere in the repository; may be NULL */
} FuzzTarget;

extern const FuzzTarget FUZZ_TARGET;

/* libFuzzer's max_len in scripts/fuzz.sh is the same. Longer seeds are left out. */
enum { FUZZ_INPUT_LIMIT = 12 * 1024 };

/* Promises. */

_Noreturn void fuzz_fail(const char *file, int line, const char *condition, const char *detail);

#define FUZZ_CHECK_WITH(condition, detail)                                                         \
    ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition, detail))
#define FUZZ_CHECK(condition) FUZZ_CHECK_WITH(condition, "")

/* Checks for an input error with a printable message that holds `place`. Yields false. */
bool fuzz_refused(const Error *error, const char *place);

/* Checks each note and warning. */
Listener fuzz_listener(void);

/* Scratch files, in memory unless $TMPDIR is set. */

const char *fuzz_folder(void);
const char *fuzz_write(const char *name, Text content); /* the path lasts until the next call */
void fuzz_remove(const char *name);

/* An input may bundle several files, each after a line "==> NAME". The line end before such a line
 * is not content. A missing part has NULL data. */
Text fuzz_part(Text input, const char *name);
void fuzz_append_part(Bytes *input, const char *name, Text content);

/* Writes the parts with these names, ended by NULL, and removes the files of those missing. */
void fuzz_write_parts(Text input, const char *const *names);

/* Seeds. */

void fuzz_add_seed(Text seed); /* copies it */

/* Visits in order the files that match a pattern from the repository's root. There must be one. */
typedef void FuzzVisit(const char *path, Text content);
void fuzz_each_file(const char *pattern, FuzzVisit *visit);
FuzzVisit fuzz_add_file; /* adds the content as a seed */

/* Visits the files of each tokenizer in tests/fixtures/text, as an object from names to texts. */
void fuzz_each_tokenizer(void (*visit)(json_t *files));

/* For the drivers. */

const Text *fuzz_collect_seeds(size_t *count);

/* Each makes one change that `key` decides. */
void fuzz_mutate_bytes(Bytes *input, uint64_t key);
void fuzz_mutate_json(Bytes *input, uint64_t key);

static inline Text fuzz_text(const Bytes *bytes) {
    return (Text){bytes_text(bytes), bytes->size};
}

#endif
