/* A file from torch.save, as a zip archive or in the legacy format. */
#include "fuzz/tensors.h"
#include "store/torch_file.h"

static bool run(Text input) {
    return fuzz_read_tensors(input, torch_file_list);
}

static void add_seeds(void) {
    fuzz_each_file("tests/fixtures/store/torch/{legacy,pairs,protocol4,sharded,zip,zip64}/*.bin",
                   fuzz_add_file);
    fuzz_each_file("tests/fixtures/store/torch/{legacy-object,negated,nested}/*.bin",
                   fuzz_add_file);
}

const FuzzTarget FUZZ_TARGET = {"pickle", run, add_seeds};
