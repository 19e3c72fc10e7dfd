#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/random.h"
#include "base/strings.h"
#include "data/corpus/file.h"
#include "data/read/reading.h"
#include "support/support.h"

/* So a is 5, b is 6, c is 7 and ##s is 8. */
#define SPECIAL_TOKENS "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n"
#define VOCABULARY SPECIAL_TOKENS "a\nb\nc\n##s\n"

enum { DAY = 24 * 60 * 60 };

/* Each test starts with an empty cache. */
static CorpusRequest request;
static Tokenizer *tokenizer;

/* What the last opening gave. */
static struct {
    Error error;
    Bytes rows; /* each as its ids and ";", with "_" before a blank one */
    Bytes messages;
    bool was_built;
    Progress progress;
} last;

static void (*while_building)(void);

static void record(void *context, const Event *event) {
    (void)context;
    if (event->kind != EVENT_PROGRESS) {
        bytes_printf(&last.messages, "%s\n", event->text);
        return;
    }
    require(last.was_built ? event->progress.done >= last.progress.done : !event->progress.done);
    if (last.was_built && while_building) {
        void (*action)(void) = while_building;
        while_building = NULL;
        action();
    }
    last.was_built = true;
    last.progress = event->progress;
}

typedef struct {
    FileList files;
    size_t opened;
    Reader *reader;
} Texts;

/* The request's `reading` is the column. */
static ReadResult next_text(void *context, Listener listener, CorpusText *text, Error *error) {
    Texts *texts = context;
    Record row;
    ReadResult result = texts->reader ? reader_next(texts->reader, &row, error) : READ_END;
    while (result == READ_END && texts->opened < texts->files.count) {
        reader_close(texts->reader);
        texts->reader = reader_open((ReadRequest){.path = texts->files.paths[texts->opened++],
                                                  .content = CONTENT_TEXT,
                                                  .listener = listener},
                                    error);
        result = texts->reader ? reader_next(texts->reader, &row, error) : READ_FAILED;
    }
    if (result != READ_RECORD) {
        return result;
    }
    const json_t *cell = record_field(&row, request.reading);
    *text = (CorpusText){row.path, row.line, json_string_value(cell), json_string_length(cell)};
    return !cell || text->text || FAIL_INPUT(error, "%s:%zu: no text", row.path, row.line)
               ? READ_RECORD
               : READ_FAILED;
}

static void use_vocabulary(const char *vocabulary) {
    scratch_write_text("tokenizer/vocab.txt", vocabulary);
    tokenizer_free(tokenizer);
    request.tokenizer = tokenizer = tokenizer_load(scratch_path("tokenizer"), &last.error);
    assert_ok(tokenizer, last.error);
}

static int start_afresh(void **state) {
    (void)state;
    static int serial;
    char name[32];
    snprintf(name, sizeof name, "cache-%d", serial++);
    request = (CorpusRequest){.reading = "text",
                              .next = next_text,
                              .cache_dir = scratch_path(name),
                              .listener = {record, NULL}};
    use_vocabulary(VOCABULARY);
    return 0;
}

static void spell_rows(CorpusRows rows) {
    size_t filled = 0;
    for (size_t row = 0; row < rows.row_count; row++) {
        bool is_filled = filled < rows.filled_count && rows.filled_rows[filled] == row;
        filled += is_filled;
        bytes_append(&last.rows, "_", !is_filled);
        for (uint64_t i = rows.starts[row]; i < rows.starts[row + 1]; i++) {
            bytes_printf(&last.rows, "%d", rows.tokens[i]);
        }
        bytes_append(&last.rows, ";", 1);
    }
    assert_int_equal(filled, rows.filled_count);
}

static bool try_files(const char *files) {
    bytes_truncate(&last.rows, 0);
    bytes_truncate(&last.messages, 0);
    last.was_built = false;
    request.files = files;
    Texts texts = {0};
    assert_ok(file_list_expand(files, &texts.files, &last.error), last.error);
    request.context = &texts;
    Corpus corpus = {0};
    bool ok = corpus_open(request, &corpus, &last.error);
    reader_close(texts.reader);
    file_list_free(&texts.files);
    if (ok) {
        spell_rows(corpus.rows);
    }
    file_unmap(&corpus.mapping);
    return ok;
}

typedef enum { REUSED, BUILT } Way;

static void check_rows(const char *files, Way way, const char *expected) {
    assert_ok(try_files(files), last.error);
    assert_string_equal(bytes_text(&last.rows), expected);
    assert_int_equal(last.was_built, way == BUILT);
    require(way == REUSED || (last.progress.done && last.progress.done == last.progress.total));
}

/* Counts the cache's files, and gives the first. */
static size_t find_cached(const char *pattern, Path *first) {
    Error error;
    assert_ok(path_format(first, &error, "%s/packtrain/tokens/%s", request.cache_dir, pattern),
              error);
    glob_t found = {0};
    if (glob(first->text, 0, NULL, &found) == 0) {
        assert_ok(path_format(first, &error, "%s", found.gl_pathv[0]), error);
    }
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static size_t count_cached(void) {
    Path first;
    return find_cached("*", &first);
}

static void rows_keep_their_order_across_batches(void **state) {
    (void)state;
    static const char *const WORDS[][2] = {{"a ", "5"}, {"B ", "6"}, {"cs ", "78"}, {"? ", "1"}};
    Bytes text = {0};
    Bytes expected = {0};
    for (uint64_t row = 0; row < 20000; row++) {
        uint64_t count = row == 9000 ? 300000 : random_bits(row, 0) % 6;
        bytes_append(&expected, "_", count == 0);
        for (uint64_t i = 1; i <= count; i++) {
            const char *const *word = WORDS[random_bits(row, i) % COUNT_OF(WORDS)];
            append_repeated(&text, word[0], 1);
            append_repeated(&expected, word[1], 1);
        }
        append_repeated(&text, "\n", 1);
        append_repeated(&expected, ";", 1);
    }
    const char *path = scratch_write("long.txt", text.data, text.size);
    check_rows(path, BUILT, bytes_text(&expected));
    assert_int_equal(last.progress.total, text.size);
    check_rows(path, REUSED, bytes_text(&expected));
    assert_int_equal(last.messages.size, 0);
    bytes_free(&text);
    bytes_free(&expected);
}

static void each_record_is_a_row(void **state) {
    (void)state;
    static const FileCase CASES[] = {
        {"a.txt", "a b\r\n\r\n \t\xc2\xa0\xe3\x80\x80\r\n\xe2\x80\x8e\r\nc", "56;_;_;;7;"},
        {"a.csv", "id,text\n1,\"a\nb\"\n2,\n3,c\n", "56;_;7;"},
        {"a.jsonl", "{\"id\":1}\n{\"text\":\"a b\"}\n{\"id\":2}", "_;56;_;"},
        {"b.jsonl", "{\"text\":\"c s\"}", "71;"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *path = scratch_write_text(CASES[i].name, CASES[i].content);
        check_rows(path, BUILT, CASES[i].expected);
        check_rows(path, REUSED, CASES[i].expected);
    }
    check_rows(scratch_path("[ab].jsonl"), BUILT, "_;56;_;71;");
}

static void the_key_holds_all_that_decides_the_rows(void **state) {
    (void)state;
    static const char CONTENT[] = "text,title\n\na,b\n";
    check_rows(scratch_write_text("old.csv", CONTENT), BUILT, "5;");
    assert_contains(last.messages.data, "old.csv: skipped 1 empty line");
    const char *path = scratch_write_text("moved/new.CSV", CONTENT);
    check_rows(path, REUSED, "5;");
    assert_contains(last.messages.data, "new.CSV: skipped 1 empty line");

    check_rows(scratch_write_text("old.txt", CONTENT), BUILT, "111;_;516;");
    request.reading = "title";
    check_rows(path, BUILT, "6;");
    use_vocabulary(SPECIAL_TOKENS "b\na\n");
    check_rows(path, BUILT, "5;");
    check_rows(scratch_write_text("old.csv", "text,title\na,a\n"), BUILT, "6;");
    request.rebuild = true;
    check_rows(path, BUILT, "5;");
    assert_int_equal(count_cached(), 5);
}

static void bad_input_is_refused_with_its_place(void **state) {
    (void)state;
    static const FileCase CASES[] = {
        {"e.txt", "", "e.txt: the file has no rows"},
        {"e.jsonl", "{\"text\":\"a\"}\n{\"text\":3}", "e.jsonl:2: no text"},
        {"e.jsonl", "{\"text\":\"a\"}\n{\"text\":]}\n", "e.jsonl:2: "},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_false(try_files(scratch_write_text(CASES[i].name, CASES[i].content)));
        assert_int_equal(last.error.kind, ERROR_INPUT);
        assert_contains(last.error.message, CASES[i].expected);
    }
    assert_int_equal(count_cached(), 0);
}

static void a_late_error_leaves_nothing(void **state) {
    (void)state;
    Bytes text = {0};
    append_repeated(&text, "{\"text\":\"a\"}\n", 9000);
    append_repeated(&text, "{\"text\":true}\n", 1500);
    assert_false(try_files(scratch_write("late.jsonl", text.data, text.size)));
    assert_contains(last.error.message, "late.jsonl:9001: ");
    assert_int_equal(count_cached(), 0);
    bytes_free(&text);
}

static void overwrite(const char *path, const char *data, size_t size) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static void a_damaged_file_is_rebuilt(void **state) {
    (void)state;
    const char *path = scratch_write_text("small.txt", "a b\n\nc\n");
    check_rows(path, BUILT, "56;_;7;");
    Path entry;
    assert_int_equal(find_cached("*", &entry), 1);
    Bytes whole = {0};
    assert_ok(file_read(entry.text, 1000, &whole, &last.error), last.error);
    for (size_t at = 0; at < whole.size; at++) {
        overwrite(entry.text, whole.data, at % 2 ? at : whole.size + 1);
        check_rows(path, BUILT, "56;_;7;");
        whole.data[at] ^= 1;
        overwrite(entry.text, whole.data, whole.size);
        whole.data[at] ^= 1;
        check_rows(path, BUILT, "56;_;7;");
        assert_contains(last.messages.data, "rebuilt");
    }
    check_rows(path, REUSED, "56;_;7;");

    /* Whole, but made from other text. */
    require(unlink(entry.text) == 0);
    check_rows(scratch_write_text("small.txt", "b\n"), BUILT, "6;");
    assert_int_equal(find_cached("*", &entry), 1);
    overwrite(entry.text, whole.data, whole.size);
    check_rows(path, BUILT, "6;");
    bytes_free(&whole);
}

static void a_right_checksum_does_not_excuse_a_wrong_id(void **state) {
    (void)state;
    check_rows(scratch_write_text("ids.txt", "a cs\n"), BUILT, "578;");
    Path entry;
    assert_int_equal(find_cached("*", &entry), 1);
    Digest key = {0};
    memcpy(key.hex, path_name(entry.text), CORPUS_KEY_DIGITS);
    Corpus file;
    assert_false(corpus_file_load(entry.text, &key, 8, &file));
    assert_true(corpus_file_load(entry.text, &key, 9, &file));
    file_unmap(&file.mapping);
}

static void a_pipe_is_read_but_not_cached(void **state) {
    (void)state;
    int ends[2];
    require(pipe(ends) == 0 && write(ends[1], "a b\nc\n", 6) == 6 && close(ends[1]) == 0);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    check_rows(path, BUILT, "56;7;");
    close(ends[0]);
    assert_int_equal(count_cached(), 0);
}

static void the_folder_may_be_the_users_or_unusable(void **state) {
    (void)state;
    const char *path = scratch_write_text("folder.txt", "a\n");
    const char *users = request.cache_dir;
    setenv("XDG_CACHE_HOME", users, 1);
    request.cache_dir = NULL;
    check_rows(path, BUILT, "5;");
    request.cache_dir = users;
    check_rows(path, REUSED, "5;");

    request.cache_dir = path; /* a file, which stops even root */
    check_rows(path, BUILT, "5;");
    assert_contains(last.messages.data, "not cached for later runs");
}

static void a_full_disk_is_an_error(void **state) {
    (void)state;
    Bytes text = {0};
    append_repeated(&text, "a b c\n", 5000);
    const char *path = scratch_write("big.txt", text.data, text.size);
    bytes_free(&text);
    struct rlimit usual;
    require(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    for (rlim_t limit = 20000; limit < 140000; limit += 50000) {
        require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, usual.rlim_max}) == 0);
        bool ok = try_files(path);
        require(setrlimit(RLIMIT_FSIZE, &usual) == 0);
        assert_false(ok);
        assert_contains(last.error.message, "cannot write the token cache");
        assert_int_equal(count_cached(), 0);
    }
}

static void stop_self(void) {
    raise(SIGSTOP);
}

/* Starts another process on the file, which is stopped while it builds. */
static pid_t start_rival(const char *path) {
    pid_t rival = fork();
    require(rival >= 0);
    if (rival == 0) {
        while_building = stop_self;
        _exit(!try_files(path) || last.messages.size || !string_equal(last.rows.data, "5;6;"));
    }
    int status;
    require(waitpid(rival, &status, WUNTRACED) == rival && WIFSTOPPED(status));
    return rival;
}

static void runs_may_race_or_be_killed(void **state) {
    (void)state;
    const char *path = scratch_write_text("race.txt", "a\nb\n");
    pid_t slow = start_rival(path);
    pid_t killed = start_rival(path);
    size_t drafts = count_cached();
    int status;
    require(kill(killed, SIGKILL) == 0 && waitpid(killed, &status, 0) == killed);
    bool is_built = try_files(path) && last.was_built;
    size_t draft_and_entry = count_cached();
    require(kill(slow, SIGCONT) == 0 && waitpid(slow, &status, 0) == slow);

    assert_int_equal(status, 0);
    assert_true(is_built);
    assert_int_equal(drafts, 2);
    assert_int_equal(draft_and_entry, 2);
    assert_int_equal(count_cached(), 1);
    check_rows(path, REUSED, "5;6;");
}

static void replace_the_input(void) {
    overwrite(request.files, "b\nb\n", 4);
}

static void input_that_changes_meanwhile_is_not_cached(void **state) {
    (void)state;
    while_building = replace_the_input;
    check_rows(scratch_write_text("changing.txt", "a\n"), BUILT, "5;");
    assert_contains(last.messages.data, "changed while it was read");
    assert_int_equal(count_cached(), 0);
}

static void make_idle(const char *path, time_t seconds) {
    struct timespec then = {.tv_sec = time(NULL) - seconds};
    require(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0) == 0);
}

static void old_entries_are_evicted(void **state) {
    (void)state;
    const char *path = scratch_write_text("used.txt", "a\n");
    check_rows(path, BUILT, "5;");
    Path entry;
    assert_int_equal(find_cached("*", &entry), 1);
    make_idle(entry.text, (time_t)40 * DAY);
    static const struct {
        const char *name;
        time_t idle_days;
        off_t gibibytes; /* of holes */
        bool stays;
    } FILES[] = {
        {"00000000000000000000000000000001.tokens", 2, 10, true},
        {"00000000000000000000000000000002.tokens", 3, 10, false},
        {"00000000000000000000000000000003.tokens", 29, 1, true},
        {"00000000000000000000000000000004.tokens", 31, 0, false},
        {"notes.tokens", 99, 0, true},
    };
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        find_cached(FILES[i].name, &entry);
        overwrite(entry.text, "", 0);
        require(truncate(entry.text, FILES[i].gibibytes << 30) == 0);
        make_idle(entry.text, FILES[i].idle_days * DAY);
    }
    check_rows(path, REUSED, "5;");
    check_rows(path, REUSED, "5;");
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        assert_int_equal(find_cached(FILES[i].name, &entry), FILES[i].stays);
    }
}

#define TEST(name) cmocka_unit_test_setup(name, start_afresh)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(rows_keep_their_order_across_batches),
        TEST(each_record_is_a_row),
        TEST(the_key_holds_all_that_decides_the_rows),
        TEST(bad_input_is_refused_with_its_place),
        TEST(a_late_error_leaves_nothing),
        TEST(a_damaged_file_is_rebuilt),
        TEST(a_right_checksum_does_not_excuse_a_wrong_id),
        TEST(a_pipe_is_read_but_not_cached),
        TEST(the_folder_may_be_the_users_or_unusable),
        TEST(a_full_disk_is_an_error),
        TEST(runs_may_race_or_be_killed),
        TEST(input_that_changes_meanwhile_is_not_cached),
        TEST(old_entries_are_evicted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
