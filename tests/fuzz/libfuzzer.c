/* Connects a target to libFuzzer. */
#include <string.h>

#include "base/files.h"
#include "base/strings.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned key);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* Writes the seeds into the folder $FUZZ_SEEDS, before libFuzzer reads its corpus. */
// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    const char *folder = string_from_environment("FUZZ_SEEDS");
    size_t count = 0;
    const Text *seeds = folder ? fuzz_collect_seeds(&count) : NULL;
    for (size_t i = 0; i < count; i++) {
        Path path;
        Error error;
        FUZZ_CHECK_WITH(path_format(&path, &error, "%s/%zu", folder, i) &&
                            file_write(path.text, seeds[i].data, seeds[i].size, &error),
                        error.message);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FUZZ_TARGET.run((Text){(const char *)data, size});
    return 0;
}

/* jansson is not instrumented, so coverage cannot teach libFuzzer the syntax of JSON. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned key) {
    if (key % 2 || !memmem(data, size, "\":", 2)) {
        return LLVMFuzzerMutate(data, size, capacity);
    }
    Bytes input = {0};
    bytes_append(&input, data, size);
    fuzz_mutate_json(&input, key);
    size = input.size < capacity ? input.size : capacity;
    memcpy(data, bytes_text(&input), size);
    bytes_free(&input);
    return size;
}
