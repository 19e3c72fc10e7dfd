#include <math.h>

#include "base/random.h"
#include "support/support.h"

static void permute_is_a_permutation(void **state) {
    (void)state;
    static const uint64_t counts[] = {1, 2, 3, 63, 64, 65, 256, 257, 1000, 4097};
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        for (uint64_t key = 0; key < 3; key++) {
            bool seen[4097] = {false};
            for (uint64_t i = 0; i < counts[c]; i++) {
                uint64_t place = random_permute(key, i, counts[c]);
                require(place < counts[c] && !seen[place]);
                seen[place] = true;
            }
        }
    }
    uint64_t huge = (UINT64_C(1) << 63) + 5;
    require(random_permute(1, huge - 1, huge) < huge);
}

static void all_orders_of_four_are_equally_likely(void **state) {
    (void)state;
    enum { ORDERS = 24, EACH = 300 };
    double counts[64] = {0}; /* by the places of the first three */
    for (uint64_t key = 0; key < (uint64_t)ORDERS * EACH; key++) {
        counts[16 * random_permute(key, 0, 4) + 4 * random_permute(key, 1, 4) +
               random_permute(key, 2, 4)]++;
    }
    size_t orders = 0;
    double chi_square = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] > 0) {
            orders++;
            chi_square += pow(counts[i] - EACH, 2) / EACH;
        }
    }
    assert_int_equal(orders, ORDERS);
    require(chi_square < 49.7); /* the 99.9% point at 23 degrees of freedom */
}

static void uniform_and_normal_values_have_the_right_moments(void **state) {
    (void)state;
    enum { COUNT = 100001 }; /* odd, as normal values come in pairs */
    static float normal[COUNT];
    random_fill_normal(7, 2, normal, COUNT);
    double moments[5] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        double uniform = random_uniform(7, i);
        require(uniform >= 0 && uniform < 1 && normal[i] != 0);
        moments[0] += uniform / COUNT;
        for (int power = 1; power <= 4; power++) {
            moments[power] += pow(normal[i] / 2, power) / COUNT;
        }
    }
    assert_near(moments[0], 0.5, 0.004);
    assert_near(moments[1], 0, 0.013);
    assert_near(moments[2], 1, 0.02);
    assert_near(moments[4], 3, 0.13);
}

static void streams_differ_by_key_counter_and_name(void **state) {
    (void)state;
    require(random_bits(0, 1) != random_bits(1, 0));
    require(random_named(1, "ab") != random_named(1, "ba"));
    require(random_named(1, "ab") != random_named(2, "ab"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(permute_is_a_permutation),
        cmocka_unit_test(all_orders_of_four_are_equally_likely),
        cmocka_unit_test(uniform_and_normal_values_have_the_right_moments),
        cmocka_unit_test(streams_differ_by_key_counter_and_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
