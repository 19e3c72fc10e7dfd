#include "support/support.h"

#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "store/weight_checks.h"

#define BIN "pytorch_model.bin"

/* Pieces of pickles, with the short strings of Python 2. */
#define LEGACY_START "\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\3.}."
#define LARGEST "\x8a\x08\xff\xff\xff\xff\xff\xff\xff\x7f"
#define STORAGE(count, view) "(U\7storagectorch\nFloatStorage\nU\1kU\3cpu" count view "tQ"
#define FOUR STORAGE("K\4", "N")
#define VIEW(storage, offset, sizes, strides)                                                      \
    "ctorch._utils\n_rebuild_tensor\n(" storage offset "(" sizes "t(" strides "ttR"
#define ONLY(...) "}U\1w" VIEW(__VA_ARGS__) "s."
#define PAIR VIEW(FOUR, "K\1", "K\2", "K\1")

/* A legacy file with one storage, "k", of the floats 1 to 4. */
static void write_legacy(const char *state, size_t size) {
    Bytes content = {0};
    bytes_printf(&content, "%s", LEGACY_START);
    bytes_append(&content, state, size);
    bytes_printf(&content, "]U\1ka.");
    BYTES_PUSH(&content, uint64_t, 4);
    bytes_append(&content, (float[]){1, 2, 3, 4}, 4 * sizeof(float));
    scratch_write("made/" BIN, content.data, content.size);
    bytes_free(&content);
}

static Bytes read_fixture(const char *name) {
    Path path;
    Bytes content = {0};
    assert_ok(path_format(&path, &weights_error, "store/torch/%s/" BIN, name) &&
                  file_read(fixture_path(path.text), SIZE_MAX, &content, &weights_error),
              weights_error);
    require(content.size);
    return content;
}

static void reads_what_torch_wrote(void **state) {
    (void)state;
    const char *folders[] = {"store/torch/zip",   "store/torch/zip64",     "store/torch/legacy",
                             "store/torch/pairs", "store/torch/protocol4", "store/torch/sharded"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        assert_reads(folders[i], "store/torch/tensors.json", "int64");
    }
}

static void reads_the_strings_and_longs_of_python_2(void **state) {
    (void)state;
    const char *pickle = ONLY(FOUR, "\x8a\1\1", "\x8a\1\2", "\x8a\1\2");
    write_legacy(pickle, strlen(pickle));
    Weights *weights = open_folder(scratch_path("made"));
    float values[2];
    assert_ok(weights && weights_read(weights, weights_find(weights, "w"), values, &weights_error),
              weights_error);
    assert_memory_equal(values, ((float[]){2, 4}), sizeof values);
    weights_close(weights);
}

static void names_what_it_does_not_read(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"object", "'fractions.Fraction'"}, {"legacy-object", "'fractions.Fraction'"},
        {"nested", "not a state dict"},     {"negated", "'weight' is a negated"},
        {"compressed", "is compressed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Bytes content = read_fixture(cases[i][0]);
        scratch_write("other/" BIN, content.data, content.size);
        assert_refused("other", "other/" BIN ": ", cases[i][1]);
        assert_contains(weights_error.message, "save_pretrained");
        bytes_free(&content);
    }
}

static void refuses_changed_zip_members(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"little", "bigend", "not little-endian"},
        {"data.pkl", "data.txt", "without the data.pkl"},
        {"data/1", "data/0", "holds 'data/0' twice"},
        {"data/0", "data/x", "storage of tensor '0.weight' is missing"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Bytes content = read_fixture("zip");
        size_t size = strlen(cases[i][0]);
        for (char *at; (at = memmem(content.data, content.size, cases[i][0], size));) {
            memcpy(at, cases[i][1], size);
        }
        scratch_write("changed/" BIN, content.data, content.size);
        assert_refused("changed", BIN ": ", cases[i][2]);
        bytes_free(&content);
    }
}

#define CASE(pickle, reason)                                                                       \
    { pickle, sizeof(pickle) - 1, reason }

static void refuses_bad_pickles(void **state) {
    (void)state;
    static const struct {
        const char *pickle;
        size_t size;
        const char *reason;
    } cases[] = {
        CASE("cmath\nsqrt\nK\4\x85R.", "'math.sqrt'"),
        CASE("\x8c\4math\x8c\4sqrt\x93.", "'math.sqrt'"),
        CASE("ctorch\nFloatStorage\0x\n.", "malformed"),
        CASE("(imath\nsqrt\n.", "opcode 0x69"),
        CASE("ctorch\nFloatStorage\n)\x81.", "opcode 0x81"),
        CASE(".", "malformed"),
        CASE("Nt.", "malformed"),
        CASE("N(\x85.", "malformed"),
        CASE("}(Nu.", "malformed"),
        CASE("NNa.", "malformed"),
        CASE("N)R.", "malformed"),
        CASE("Nq\2h\1.", "malformed"),
        CASE("Nr\xff\xff\xff\xff.", "malformed"),
        CASE("X\xff\xff\xff\xff.", "cut short"),
        CASE("]q\1h\1a.", "does not describe"),
        CASE(FOUR ".", "not a state dict"),
        CASE("}N" PAIR "s.", "name is not a text"),
        CASE("}U\1w" PAIR "sU\1w" PAIR "s.", "holds 'w' twice"),
        CASE("}U\1wctorch._utils\n_rebuild_parameter\n" FOUR "\x85Rs.", "needs an offset"),
        CASE(ONLY(FOUR, "K\3", "K\2", "K\1"), "outside its storage"),
        CASE(ONLY(FOUR, "K\0", "K\2", "K\4"), "outside its storage"),
        CASE(ONLY(FOUR, LARGEST, "K\2", "K\1"), "outside its storage"),
        CASE(ONLY(FOUR, "K\0", "K\2K\2K\3", LARGEST LARGEST "K\1"), "outside its storage"),
        CASE(ONLY(FOUR, "K\1", "K\2", "J\xff\xff\xff\xff"), "needs an offset"),
        CASE(ONLY(FOUR, "K\0", "K\2K\2", "K\1"), "needs an offset"),
        CASE(ONLY(FOUR, "K\0", LARGEST LARGEST, "K\0K\0"), "too large"),
        CASE(ONLY(FOUR, "K\0", "K\1K\1K\1K\1K\1K\1K\1", ""), "7 dimensions"),
        CASE(ONLY(STORAGE("K\5", "N"), "K\0", "K\5", "K\1"), "wrong size"),
        CASE(ONLY(STORAGE(LARGEST, "N"), "K\0", "K\1", "K\1"), "storage wrongly"),
        CASE(ONLY(STORAGE("K\4", "(U\1vK\1K\2t"), "K\0", "K\1", "K\1"), "view of a storage"),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_legacy(cases[i].pickle, cases[i].size);
        assert_refused("made", BIN ": ", cases[i].reason);
    }
}

static void write_repeated(const char *start, const char *middle, size_t count, const char *end) {
    Bytes pickle = {0};
    bytes_printf(&pickle, "%s", start);
    for (size_t i = 0; i < count; i++) {
        bytes_append(&pickle, middle, strlen(middle));
    }
    bytes_printf(&pickle, "%s", end);
    write_legacy(pickle.data, pickle.size);
    bytes_free(&pickle);
}

static void bounds_its_work(void **state) {
    (void)state;
    write_repeated("}U\1w" PAIR "sU\4deepN", "\x85", 200000, "s.");
    assert_true(reads_or_refuses("made"));
    write_repeated("", "(", 1000001, ".");
    assert_refused("made", BIN ": ", "limit of 1000000 steps");
    /* Few opcodes, each of which copies a long tuple. */
    Bytes calls = {0};
    for (int i = 0; i < 1000; i++) {
        bytes_printf(&calls, "%sh\1h\2R", i ? "" : "tq\2");
    }
    write_repeated("ctorch\nFloatStorage\nq\1(", "N", 2000, bytes_text(&calls));
    assert_refused("made", BIN ": ", "limit of 1000000 steps");
    bytes_free(&calls);
    write_repeated("X\1\1\1\1", "0123456789abcdef", 0x101011, ".");
    assert_refused("made", BIN ": ", "over the limit of 16777216 bytes");

    Bytes named = {0};
    bytes_append(&named, "}X\1\4\0\0", 6);
    bytes_printf(&named, "%1025s", "w");
    bytes_append(&named, PAIR "s.", sizeof(PAIR "s.") - 1);
    write_legacy(named.data, named.size);
    assert_refused("made", BIN ": ", "at most 1024 bytes");
    bytes_free(&named);
}

/* Unlike scratch_write, does not wait for the disk. */
static void overwrite(const char *path, const char *data, size_t size) {
    FILE *stream = unlink(path) == 0 ? fopen(path, "wb") : NULL;
    require(stream);
    size_t written = fwrite(data, 1, size, stream);
    require(fclose(stream) == 0 && written == size);
}

static void survives_cuts_and_changed_bytes(void **state) {
    (void)state;
    const char *path = scratch_write_text("cut/" BIN, "");
    const char *names[] = {"zip", "zip64", "legacy", "pairs", "protocol4"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Bytes content = read_fixture(names[i]);
        for (uint64_t round = 0; round < 60; round++) {
            size_t size = round ? random_bits(i, round) % content.size : 0;
            overwrite(path, content.data, size);
            assert_refused("cut", BIN ": ", size ? "cut short" : "does not start");
        }
        int opened = 0;
        for (uint64_t round = 0; round < 400; round++) {
            uint64_t bits = random_bits(i + COUNT_OF(names), round);
            unsigned char *byte = (unsigned char *)content.data + (bits >> 8) % content.size;
            unsigned char flips = (unsigned char)(round % 2 ? bits : 1U << bits % 8);
            *byte ^= flips;
            overwrite(path, content.data, content.size);
            *byte ^= flips;
            opened += reads_or_refuses("cut");
        }
        assert_in_range(opened, 1, 399);
        bytes_free(&content);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_torch_wrote),
        cmocka_unit_test(reads_the_strings_and_longs_of_python_2),
        cmocka_unit_test(names_what_it_does_not_read),
        cmocka_unit_test(refuses_changed_zip_members),
        cmocka_unit_test(refuses_bad_pickles),
        cmocka_unit_test(bounds_its_work),
        cmocka_unit_test(survives_cuts_and_changed_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
