/* A safetensors file. An input with the parts "header" and "data" gets the header's true size in
 * front, so that a header can grow and shrink. Any other is the file itself. */
#include <string.h>

#include "fuzz/tensors.h"
#include "store/safetensors.h"

static bool run(Text input) {
    Text header = fuzz_part(input, "header");
    Text data = fuzz_part(input, "data");
    if (!header.data || !data.data) {
        return fuzz_read_tensors(input, safetensors_list);
    }
    Bytes file = {0};
    BYTES_PUSH(&file, uint64_t, header.size);
    bytes_append(&file, header.data, header.size);
    bytes_append(&file, data.data, data.size);
    bool accepted = fuzz_read_tensors(fuzz_text(&file), safetensors_list);
    bytes_free(&file);
    return accepted;
}

static void add_both_forms(const char *path, Text file) {
    fuzz_add_file(path, file);
    uint64_t size;
    memcpy(&size, file.data, sizeof size);
    Bytes seed = {0};
    fuzz_append_part(&seed, "header", text_slice(file, sizeof size, sizeof size + size));
    fuzz_append_part(&seed, "data", text_slice(file, sizeof size + size, file.size));
    fuzz_add_seed(fuzz_text(&seed));
    bytes_free(&seed);
}

static void add_seeds(void) {
    fuzz_each_file("tests/fixtures/store/*/*.safetensors", add_both_forms);
}

const FuzzTarget FUZZ_TARGET = {"safetensors", run, add_seeds};
