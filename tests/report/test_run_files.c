/* The report files for events that real runs seldom send. tests/cli has the real runs. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "report/chart.h"
#include "report/curves.h"
#include "report/markup.h"
#include "report/run_files.h"
#include "support/support.h"

#define SCORED "\"results\": {\"eval_loss\": 1}"

typedef struct {
    const char *folder;
    RunFiles *files;
    Bytes remarks;
    Bytes file;
} Bench;

static void start(Bench *bench, const char *name) {
    Error error;
    bench->folder = scratch_path(name);
    assert_ok(folder_create(bench->folder, 0777, &error), error);
    run_files_free(bench->files);
    bench->files = run_files_new((RunFilesSettings){0}, recording_listener(&bench->remarks));
    require(bench->files);
}

static void finish(Bench *bench) {
    run_files_free(bench->files);
    bytes_free(&bench->remarks);
    bytes_free(&bench->file);
}

static void send_state(Bench *bench, const char *stage, const char *more) {
    json_t *state = json_pack("{s:s, s:s, s:b, s:s, s:s, s:s, s:i}", "stage", stage, "output_dir",
                              bench->folder, "trains", true, "task", "ner", "platform", "cpu",
                              "compute", "f32", "step", 0);
    json_object_set_new(state, "task_title", json_string("Token classification"));
    json_object_set_new(state, "pipeline_tag", json_string("token-classification"));
    require(json_object_update_new(state, json_loads(more, 0, NULL)) == 0);
    event_send_new(run_files_listener(bench->files), EVENT_STATE, state);
}

/* Ten tokens in twenty slots, in half a second. */
static json_t *step_values(int step, double loss) {
    return json_pack("{s:i, s:o, s:i, s:i, s:f}", "step", step, "loss", json_real_or_null(loss),
                     "real_tokens", 10 * step, "slots", 20 * step, "seconds", 0.5 * step);
}

static void add_steps(Curves *curves, int first, int last) {
    for (int step = first; step <= last; step++) {
        json_t *values = step_values(step, step);
        curves_add_step(curves, values);
        json_decref(values);
    }
}

static const char *read_back(Bench *bench, const char *name) {
    Error error;
    Path path;
    bytes_truncate(&bench->file, 0);
    assert_ok(path_format(&path, &error, "%s/%s", bench->folder, name) &&
                  file_read(path.text, 1 << 24, &bench->file, &error),
              error);
    return bytes_text(&bench->file);
}

static size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text++) {
        count++;
    }
    return count;
}

static void a_long_run_keeps_few_spans_and_their_exact_means(void **state) {
    (void)state;
    static Curves curves;
    add_steps(&curves, 1, 100000);
    assert_in_range(curves.count, CURVES_CAPACITY / 2, CURVES_CAPACITY);
    for (size_t i = 0; i < curves.count; i++) {
        const Span *span = &curves.spans[i];
        assert_near(span->first, i > 0 ? span[-1].last + 1 : 1, 0);
        assert_near(curves_mean(&curves, CURVE_LOSS, i, 0), (span->first + span->last) / 2, 1e-9);
        assert_near(curves_mean(&curves, CURVE_SPEED, i, 0), 20, 1e-9);
        assert_near(curves_mean(&curves, CURVE_OCCUPANCY, i, 0), 0.5, 1e-9);
    }
    assert_near(curves.spans[curves.count - 1].last, 100000, 0);
}

static void a_resumed_trace_drops_what_was_lost_and_fills_in_from_the_log(void **state) {
    (void)state;
    static Curves first, earlier, later, damaged;
    add_steps(&first, 1, 5);
    json_t *stored = curves_store(&first);
    json_t *history =
        json_loads("[{\"step\": 4, \"loss\": 9}, {\"step\": 8, \"loss\": 7}]", 0, NULL);
    curves_restore(&earlier, stored, history, 3);
    add_steps(&earlier, 4, 5);
    assert_int_equal(earlier.count, 5);
    assert_true(isnan(curves_mean(&earlier, CURVE_SPEED, 3, 0)));
    assert_near(curves_mean(&earlier, CURVE_SPEED, 4, 0), 20, 1e-9);

    curves_restore(&later, stored, history, 8);
    assert_int_equal(later.count, 6);
    assert_near(curves_mean(&later, CURVE_LOSS, 3, 0), 4, 0);
    assert_near(curves_mean(&later, CURVE_LOSS, 5, 0), 7, 0);

    json_t *nonsense = json_loads("[1, [], [-3, 2], [1e300, 1e300], [2, 1], \"x\"]", 0, NULL);
    curves_restore(&damaged, nonsense, history, 8);
    assert_int_equal(damaged.count, 2);
    json_decref(nonsense);
    json_decref(history);
    json_decref(stored);
}

static void charts_have_round_ticks_for_any_values(void **state) {
    (void)state;
    static const struct {
        double values[3];
        const char *tick;
        size_t dots;
    } CASES[] = {
        {{0.31, 0.5, 0.93}, ">0.4<", 0},   {{2, NAN, NAN}, ">2.01<", 1},
        {{0, 0, 0}, ">0.2<", 0},           {{1, INFINITY, 3}, ">2.5<", 2},
        {{1e-5, 3e-5, 5e-5}, ">2e-5<", 0}, {{0.1, 1, 9000}, ">10k<", 0},
        {{-0.4, 0, 0.4}, ">-0.2<", 0},     {{-1e308, 7, 1e308}, ">7<", 1},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Chart chart = {.title = "t", .may_be_logarithmic = true};
        Line *line = chart_add_line(&chart, NULL, LINE_PLAIN, 0);
        for (size_t j = 0; j < 3; j++) {
            line_add_point(line, (double)j, CASES[i].values[j]);
        }
        Bytes svg = {0};
        chart_finish(&chart, &svg);
        const char *text = bytes_text(&svg);
        assert_contains(text, CASES[i].tick);
        assert_int_equal(count_of(text, "<circle"), CASES[i].dots);
        assert_in_range(count_of(text, "class=\"y\""), 3, 7);
        assert_true(!strstr(text, "nan") && !strstr(text, "inf"));
        bytes_free(&svg);
    }
}

static void figures_read_well(void **state) {
    (void)state;
    assert_string_equal(figure_count(-1234567).text, "-1,234,567");
    assert_string_equal(figure_of(0.00005).text, "5e-5");
    assert_string_equal(figure_of(27.314).text, "27.31");
    assert_string_equal(figure_of(NAN).text, "\xe2\x80\x93");
    assert_string_equal(figure_short(2500000).text, "2.5M");
    assert_string_equal(figure_duration(59.9).text, "1 min 00 s");
    assert_string_equal(figure_duration(3900).text, "1 h 05 min");
}

static void the_report_waits_between_writes_and_reloads_only_while_running(void **state) {
    (void)state;
    Bench bench = {0};
    start(&bench, "live");
    Listener listener = run_files_listener(bench.files);
    send_state(&bench, "started", "{\"steps\": 9000}");
    event_send_new(listener, EVENT_STEP, step_values(1, NAN));
    assert_contains(read_back(&bench, "report.html"), "Update 0 of 9,000");
    assert_contains(bytes_text(&bench.file), "\"refresh\"");
    event_send_new(listener, EVENT_SAVE, json_object());
    assert_contains(read_back(&bench, "report.html"), "Update 1 of 9,000");

    for (int step = 2; step <= 6400; step++) {
        event_send_new(listener, EVENT_STEP, step_values(step, step % 7 ? 1.0 / step : NAN));
    }
    send_state(&bench, "failed", "{\"error\": \"<b> broke\"}");
    const char *html = read_back(&bench, "report.html");
    assert_contains(html, "&lt;b&gt; broke");
    assert_true(!strstr(html, "\"refresh\"") && !strstr(html, "nan") && strlen(html) < 100000);
    assert_int_equal(bench.remarks.size, 0);
    finish(&bench);
}

static void an_evaluation_replaces_only_an_evaluations_report(void **state) {
    (void)state;
    Bench bench = {0};
    static const char *const RUNS[][2] = {
        {"{\"trains\": false, " SCORED ", \"model\": \"first\"}", ">first<"},
        {"{\"trains\": false, " SCORED ", \"model\": \"second\"}", ">second<"},
        {"{\"trains\": false, \"model\": \"without scores\"}", ">second<"},
        {"{\"model\": \"trained\"}", ">trained<"},
        {"{\"trains\": false, " SCORED ", \"model\": \"last\"}", ">trained<"},
    };
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        start(&bench, "shared");
        send_state(&bench, "finished", RUNS[i][0]);
        assert_contains(read_back(&bench, "report.html"), RUNS[i][1]);
    }
    finish(&bench);
}

static void a_users_files_stay_and_our_leftovers_go(void **state) {
    (void)state;
    Bench bench = {0};
    scratch_write_text("theirs/report.html", "mine");
    scratch_write_text("theirs/README.md", "");
    const char *leftover = scratch_write_text("theirs/report.html.12-3.tmp", "half");
    start(&bench, "theirs");
    send_state(&bench, "running", "{\"saved\": true}");
    send_state(&bench, "finished", "{\"saved\": true}");
    assert_string_equal(read_back(&bench, "report.html"), "mine");
    assert_string_equal(read_back(&bench, "README.md"), "");
    assert_int_equal(count_of(bytes_text(&bench.remarks), "\n"), 2);
    assert_false(path_is_file(leftover));
    finish(&bench);
}

static void a_card_is_replaced_until_it_is_edited(void **state) {
    (void)state;
    for (int edits_end = 0; edits_end < 2; edits_end++) {
        Bench bench = {0};
        unlink(scratch_path("card/README.md"));
        start(&bench, "card");
        send_state(&bench, "running", "{}");
        assert_false(path_is_file(scratch_path("card/README.md")));
        send_state(&bench, "running", "{\"saved\": true}");
        send_state(&bench, "running", "{\"saved\": true, \"base_model\": \"a/b\"}");
        assert_contains(read_back(&bench, "README.md"), "base_model: \"a/b\"");
        if (edits_end) {
            bytes_printf(&bench.file, "More.\n");
        } else {
            bench.file.data[4] = 'L';
        }
        scratch_write("card/README.md", bench.file.data, bench.file.size);
        send_state(&bench, "finished", "{\"saved\": true}");
        assert_contains(read_back(&bench, "README.md"), edits_end ? "More." : "Library_name");
        finish(&bench);
    }
}

static void temporary_data_shows_by_its_name_alone(void **state) {
    (void)state;
    Bench bench = {0};
    start(&bench, "memory");
    send_state(&bench, "finished",
               "{\"saved\": true, \"flags\": {\"train_file\": \"/tmp/packtrain-data-x/a.json\"}}");
    for (int i = 0; i < 2; i++) {
        assert_contains(read_back(&bench, i ? "README.md" : "report.html"), "--train_file a.json");
        assert_contains(bytes_text(&bench.file), "passed from Python");
    }
    finish(&bench);
}

static void a_file_that_cannot_be_written_warns_once(void **state) {
    (void)state;
    Bench bench = {0};
    start(&bench, "gone");
    require(rmdir(bench.folder) == 0);
    send_state(&bench, "running", "{\"saved\": true}");
    send_state(&bench, "finished", "{\"saved\": true}");
    assert_int_equal(count_of(bytes_text(&bench.remarks), "report.html: cannot write"), 1);
    assert_int_equal(count_of(bytes_text(&bench.remarks), "README.md: cannot write"), 1);
    finish(&bench);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_keeps_few_spans_and_their_exact_means),
        cmocka_unit_test(a_resumed_trace_drops_what_was_lost_and_fills_in_from_the_log),
        cmocka_unit_test(charts_have_round_ticks_for_any_values),
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(the_report_waits_between_writes_and_reloads_only_while_running),
        cmocka_unit_test(an_evaluation_replaces_only_an_evaluations_report),
        cmocka_unit_test(a_users_files_stay_and_our_leftovers_go),
        cmocka_unit_test(a_card_is_replaced_until_it_is_edited),
        cmocka_unit_test(temporary_data_shows_by_its_name_alone),
        cmocka_unit_test(a_file_that_cannot_be_written_warns_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
