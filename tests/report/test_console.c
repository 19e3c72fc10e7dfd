#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/random.h"
#include "base/strings.h"
#include "report/console.h"
#include "report/lines.h"
#include "support/support.h"

#define ERASE "\r\033[K"

static struct {
    FILE *stream;
    char *written;
    size_t size;
    Console *console;
    Bytes screen;
} capture;

static int stop(void **state) {
    (void)state;
    console_free(capture.console);
    fclose(capture.stream);
    free(capture.written);
    bytes_free(&capture.screen);
    return 0;
}

static Listener start(bool bars, bool quiet) {
    setenv("COLUMNS", "80", 1);
    capture.stream = open_memstream(&capture.written, &capture.size);
    capture.console = console_new(capture.stream, bars, quiet);
    require(capture.stream && capture.console && fflush(capture.stream) == 0);
    return console_listener(capture.console);
}

/* What a terminal would show now. */
static const char *screen(void) {
    bytes_truncate(&capture.screen, 0);
    size_t line_start = 0;
    for (const char *at = capture.written; *at;) {
        if (string_starts_with(at, ERASE)) {
            bytes_truncate(&capture.screen, line_start);
            at += strlen(ERASE);
        } else {
            bytes_append(&capture.screen, at, 1);
            line_start = *at++ == '\n' ? capture.screen.size : line_start;
        }
    }
    return bytes_text(&capture.screen);
}

static int count_written(char character) {
    int count = 0;
    for (const char *at = capture.written; *at; at++) {
        count += *at == character;
    }
    return count;
}

static Progress training(uint64_t done, uint64_t total, double seconds) {
    return (Progress){"Training",        PROGRESS_STEPS,  done, total, seconds,
                      done ? 0.25 : NAN, done ? 12345 : 0};
}

static Progress evaluating(uint64_t done) {
    return (Progress){"Evaluating", PROGRESS_EXAMPLES, done, 10, (double)done, NAN, 0};
}

static Progress download(const char *name, uint64_t done, uint64_t total, double seconds) {
    return (Progress){name, PROGRESS_BYTES, done, total, seconds, NAN, 0};
}

static void log_row(Listener listener, const char *json) {
    json_t *row = json_loads(json, 0, NULL);
    require(row);
    event_log(listener, row);
    json_decref(row);
}

static void users_text_cannot_steer_the_terminal(void **state) {
    (void)state;
    Listener listener = start(false, false);
    listener.notify(listener.context, &(Event){.kind = EVENT_NOTE, .text = "a\033[2J\nb"});
    event_warning(listener, "%s", "100%n");
    event_progress(listener, download("\r\xc2\x9b", 5, 5, 0));
    log_row(listener, "{\"\\u001b\": 1}");
    assert_string_equal(capture.written, "a\\x1B[2J\\x0Ab\n"
                                         "warning: 100%n\n"
                                         "\\x0D\\xC2\\x9B 100%  5/5 B  in 0:00\n"
                                         "\\x1B 1\n");
}

static void quiet_keeps_only_warnings(void **state) {
    (void)state;
    Listener listener = start(true, true);
    event_note(listener, "note");
    event_progress(listener, training(1, 2, 9));
    log_row(listener, "{\"loss\": 1}");
    event_warning(listener, "careful");
    assert_string_equal(capture.written, "warning: careful\n");
}

static void log_rows_are_short(void **state) {
    (void)state;
    Listener listener = start(false, false);
    log_row(listener, "{\"loss\": 0.123456, \"grad_norm\": null, \"learning_rate\": 2e-5, "
                      "\"epoch\": 1.5, \"step\": 123456}");
    log_row(listener, "{\"eval_PER_f1\": 0.1, \"eval_overall_f1\": 0.5, \"eval_runtime\": 3}");
    log_row(listener, "{\"eval_f1\": 0.5, \"eval_steps_per_second\": 2}");
    log_row(listener, "{\"a\":1,\"b\":1,\"c\":1,\"d\":1,\"e\":1,\"f\":1,\"g\":1,\"h\":1,\"i\":1,"
                      "\"j\":1,\"k\":1,\"l\":1}");
    assert_string_equal(capture.written,
                        "step 123456  epoch 1.5  loss 0.1235  grad_norm nan  learning_rate 2e-05\n"
                        "eval_overall_f1 0.5\n"
                        "eval_f1 0.5\n"
                        "a 1  b 1  c 1  d 1  e 1  f 1  g 1  h 1  i 1  j 1  and 2 more\n");
}

static void plain_lines_are_few_and_end_with_the_last(void **state) {
    (void)state;
    Listener listener = start(false, false);
    for (uint64_t step = 0; step <= 7200; step++) {
        event_progress(listener, training(step, 7200, (double)step / 2));
    }
    assert_in_range(count_written('\n'), 60, 80);
    assert_int_equal(count_written('\r') + count_written('\033'), 0);
    require(string_starts_with(capture.written, "Training   0%  10/7200  loss 0.2500  12.3k "
                                                "tokens/s  59:55 left\n"));
    require(string_ends_with(capture.written, "Training 100%  7200/7200  loss 0.2500  12.3k "
                                              "tokens/s  in 1:00:00\n"));
}

static void the_bar_is_redrawn_at_a_limited_rate(void **state) {
    (void)state;
    Listener listener = start(true, false);
    for (uint64_t step = 0; step <= 2000; step++) {
        event_progress(listener, training(step, 2000, (double)step / 1000));
    }
    assert_in_range(count_written('\r'), 18, 21);
    assert_string_equal(screen(), "Training 100% [==========]  2000/2000  loss 0.2500  12.3k "
                                  "tokens/s  in 0:02\n");
}

static void time_left_ignores_resumed_steps_and_a_slow_first_one(void **state) {
    (void)state;
    Listener listener = start(true, false);
    event_progress(listener, training(50, 100, 0));
    assert_null(strstr(screen(), "left"));
    event_progress(listener, training(51, 100, 60));
    event_progress(listener, training(55, 100, 68));
    assert_contains(screen(), "  1:30 left");
}

static void lines_and_nested_bars_keep_the_screen_clean(void **state) {
    (void)state;
    Listener listener = start(true, false);
    event_progress(listener, training(0, 4, 0));
    event_progress(listener, training(2, 4, 10));
    for (int round = 0; round < 2; round++) {
        event_progress(listener, evaluating(0));
        event_progress(listener, evaluating(5));
        assert_contains(screen(),
                        "Evaluating  50% [===============               ]  5/10  0:05 left");
        assert_null(strstr(screen(), "Training"));
        event_progress(listener, evaluating(10));
        log_row(listener, "{\"eval_f1\": 0.5}");
    }
    console_free(capture.console);
    capture.console = NULL;
    assert_string_equal(screen(), "eval_f1 0.5\neval_f1 0.5\nTraining  50% [=====     ]  2/4  loss "
                                  "0.2500  12.3k tokens/s  0:10 left\n");
}

static void unfinished_downloads_do_not_come_back(void **state) {
    (void)state;
    Listener listener = start(true, false);
    event_progress(listener, download("empty", 0, 0, 0));
    event_progress(listener, download("unsized", 2500000, 0, 1));
    assert_string_equal(screen(), "unsized  2.5 MB");
    event_progress(listener, download("model", 268000000, 268000000, 61));
    event_note(listener, "next");
    assert_string_equal(
        screen(), "model 100% [==============================]  268.0/268.0 MB  in 1:01\nnext\n");
}

static void deep_nesting_shows_the_innermost(void **state) {
    (void)state;
    Listener listener = start(true, false);
    for (char name[] = "a"; name[0] <= 'z'; name[0]++) {
        event_progress(listener, (Progress){.activity = name, .total = 2, .loss = NAN});
        assert_int_equal(screen()[0], name[0]);
    }
}

static void bars_fit_any_width(void **state) {
    (void)state;
    static const char *const NAMES[] = {"Training", "模型模型模型模型模型模型模型模型模型模型",
                                        "\033"};
    static const double NUMBERS[] = {0, 0.5, 999.96, 1e9, 1e300, INFINITY, NAN, -1};
    for (uint64_t key = 0; key < 2000; key++) {
        Progress progress = {
            .activity = NAMES[key % COUNT_OF(NAMES)],
            .unit = (ProgressUnit)(random_bits(key, 0) % 3),
            .done = random_bits(key, 1) >> random_bits(key, 2) % 64,
            .total = random_bits(key, 3) >> random_bits(key, 4) % 64,
            .seconds = NUMBERS[random_bits(key, 5) % COUNT_OF(NUMBERS)],
            .loss = NUMBERS[random_bits(key, 6) % COUNT_OF(NUMBERS)],
            .tokens_per_second = NUMBERS[random_bits(key, 7) % COUNT_OF(NUMBERS)],
        };
        size_t columns = random_bits(key, 8) % 140;
        Bytes line = {0};
        lines_bar(&line, &progress, progress.seconds, columns);
        assert_in_range(line.size, 0, columns);
        char printable[256];
        string_printable(printable, sizeof printable, bytes_text(&line));
        assert_string_equal(printable, bytes_text(&line));
        bytes_free(&line);
    }
}

static void a_terminal_gives_its_own_width(void **state) {
    (void)state;
    int controller = posix_openpt(O_RDWR | O_NOCTTY);
    if (controller < 0) {
        skip(); /* some containers have no pseudo-terminals */
    }
    require(unlockpt(controller) == 0);
    require(ioctl(controller, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = 30}) == 0);
    FILE *terminal = fdopen(open(ptsname(controller), O_WRONLY | O_NOCTTY), "w");
    require(terminal);
    Console *console = console_new(terminal, true, false);
    event_progress(console_listener(console), training(1, 4, 1));
    char shown[256] = {0};
    require(read(controller, shown, sizeof shown - 1) > 0);
    assert_string_equal(shown, "Training  25%  loss 0.2500");
    console_free(console);
    fclose(terminal);
    close(controller);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(users_text_cannot_steer_the_terminal, stop),
        cmocka_unit_test_teardown(quiet_keeps_only_warnings, stop),
        cmocka_unit_test_teardown(log_rows_are_short, stop),
        cmocka_unit_test_teardown(plain_lines_are_few_and_end_with_the_last, stop),
        cmocka_unit_test_teardown(the_bar_is_redrawn_at_a_limited_rate, stop),
        cmocka_unit_test_teardown(time_left_ignores_resumed_steps_and_a_slow_first_one, stop),
        cmocka_unit_test_teardown(lines_and_nested_bars_keep_the_screen_clean, stop),
        cmocka_unit_test_teardown(unfinished_downloads_do_not_come_back, stop),
        cmocka_unit_test_teardown(deep_nesting_shows_the_innermost, stop),
        cmocka_unit_test(bars_fit_any_width),
        cmocka_unit_test(a_terminal_gives_its_own_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
