/* The short form, for any compiler: runs a target on its seeds and on seeded mutations of them.
 * Given files, such as a finding of libFuzzer's, it runs those instead. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/random.h"
#include "fuzz/fuzz.h"

enum { MUTATIONS = 400, MOST_CHANGES = 3 };

/* The copy has no slack, so that AddressSanitizer sees a read past its end. */
static bool run(Text input) {
    char *copy = malloc(input.size ? input.size : 1);
    FUZZ_CHECK(copy);
    memcpy(copy, input.data, input.size);
    bool accepted = FUZZ_TARGET.run((Text){copy, input.size});
    free(copy);
    return accepted;
}

static bool run_mutation(Text seed, uint64_t number) {
    Bytes input = {0};
    bytes_append(&input, seed.data, seed.size);
    for (uint64_t change = 0; change <= number % MOST_CHANGES; change++) {
        uint64_t key = random_bits(number, change);
        (key % 2 ? fuzz_mutate_json : fuzz_mutate_bytes)(&input, key);
    }
    fuzz_write("last-input", fuzz_text(&input)); /* a crash leaves it behind */
    bool accepted = run(fuzz_text(&input));
    bytes_free(&input);
    return accepted;
}

static void run_seeds(void) {
    size_t count;
    const Text *seeds = fuzz_collect_seeds(&count);
    FUZZ_CHECK(count > 0);
    fprintf(stderr, "After a crash, the input is %s/last-input\n", fuzz_folder());
    size_t good_seeds = 0;
    for (size_t i = 0; i < count; i++) {
        fuzz_write("last-input", seeds[i]);
        good_seeds += run(seeds[i]);
    }
    size_t good_mutations = 0;
    for (size_t i = 0; i < MUTATIONS; i++) {
        good_mutations += run_mutation(seeds[i % count], i);
    }
    fprintf(stderr, "%s accepted %zu of %zu seeds and %zu of %d mutations\n", FUZZ_TARGET.name,
            good_seeds, count, good_mutations, MUTATIONS);
    /* A target whose inputs all stop at the door, or never reach the parser, tests nothing. */
    FUZZ_CHECK(2 * good_seeds > count);
    FUZZ_CHECK(good_mutations > 0 && good_mutations < MUTATIONS);
}

int main(int argc, char **argv) {
    if (argc == 1) {
        run_seeds();
    }
    for (int i = 1; i < argc; i++) {
        Bytes input = {0};
        Error error;
        FUZZ_CHECK_WITH(file_read(argv[i], FUZZ_INPUT_LIMIT, &input, &error), error.message);
        printf("%s: %s\n", argv[i], run(fuzz_text(&input)) ? "accepted" : "refused");
        bytes_free(&input);
    }
    return 0;
}
