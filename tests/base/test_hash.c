#include "base/hash.h"
#include "support/support.h"

static void check_digest_of_abc(HashKind kind, const char *expected) {
    Error error;
    Digest digest;
    Hash hash = hash_start(kind);
    hash_add(&hash, "a", 1);
    hash_add(&hash, NULL, 0);
    hash_add(&hash, "bc", 2);
    assert_ok(hash_finish(&hash, &digest, &error), error);
    assert_string_equal(digest.hex, expected);
}

static void digests_equal_the_standard_examples(void **state) {
    (void)state;
    check_digest_of_abc(HASH_SHA1, "a9993e364706816aba3e25717850c26c9cd0d89d");
    check_digest_of_abc(HASH_SHA256,
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digests_equal_the_standard_examples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
