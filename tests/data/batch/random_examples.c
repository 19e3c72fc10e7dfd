#include "data/batch/random_examples.h"

#include "base/random.h"
#include "support/support.h"

Examples random_examples(uint64_t seed, size_t count, size_t longest) {
    enum { LIMIT = 512 };
    require(longest <= LIMIT);
    Examples examples = {.value_width = 1};
    for (size_t index = 0; index < count; index++) {
        uint64_t key = random_bits(seed, index);
        int32_t tokens[LIMIT];
        Target targets[LIMIT];
        float values[LIMIT];
        double share = random_uniform(key, LIMIT) * random_uniform(key, LIMIT + 1);
        Example example = {.id = index,
                           .tokens = tokens,
                           .length = 1 + (size_t)(share * (double)longest),
                           .targets = targets,
                           .values = values};
        example.second_start = example.length / 2;
        for (int32_t position = 0; (size_t)position < example.length; position++) {
            tokens[position] = (int32_t)index + 1;
            if (random_bits(key, (uint64_t)position) % 2) {
                values[example.target_count] = (float)position;
                targets[example.target_count++] = (Target){position, position, 1};
            }
        }
        Error error;
        assert_ok(examples_add(&examples, example, &error), error);
    }
    return examples;
}
