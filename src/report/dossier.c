#include "report/dossier.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/strings.h"
#include "report/board.h"
#include "report/card.h"
#include "report/facts.h"
#include "report/page.h"
#include "report/papers.h"

/* The pause between reports grows with the run, and is long enough that writing them takes at most
 * 1 / PAUSE_PER_COST of its time, even on a slow drive. */
enum { SHORTEST_PAUSE = 5, USUAL_PAUSE = 60, PAUSES_PER_RUN = 20, PAUSE_PER_COST = 200 };

struct Dossier {
    Listener warnings;
    bool tensorboard;
    char *logging_dir;
    char *run_name;
    locale_t plain; /* SVG and flags need decimal points, whatever the embedding program set */
    json_t *state;
    double began_at, state_at, report_due_at;
    bool leaves_report, leaves_card; /* as they are not ours to replace */
    bool report_has_failed, card_has_failed;
    Trace trace;
    Board board;
};

Dossier *dossier_new(DossierSettings settings, Listener warnings) {
    Dossier *dossier = calloc(1, sizeof *dossier);
    if (!dossier) {
        return NULL;
    }
    const char *folder = settings.logging_dir ? settings.logging_dir
                                              : string_from_environment("TENSORBOARD_LOGGING_DIR");
    const char *home = string_from_environment("HOME");
    Bytes expanded = {0};
    if (folder) {
        bool has_tilde = home && string_starts_with(folder, "~/");
        bytes_printf(&expanded, "%s%s", has_tilde ? home : "", folder + has_tilde);
    }
    dossier->warnings = warnings;
    dossier->tensorboard = settings.tensorboard;
    dossier->logging_dir = expanded.data;
    dossier->run_name = settings.run_name ? strdup(settings.run_name) : NULL;
    dossier->plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (expanded.failed || (settings.run_name && !dossier->run_name) || !dossier->plain) {
        dossier_free(dossier);
        return NULL;
    }
    return dossier;
}

static const char *output_dir(const Dossier *dossier) {
    return fact_text(dossier->state, "output_dir");
}

static void give_up_board(Dossier *dossier, const Error *error) {
    board_close(&dossier->board);
    event_warning(dossier->warnings, "%s; the run goes on without TensorBoard", error->message);
}

/* A checkpoint from elsewhere has its curves in the report beside it. Takes over `own`. */
static json_t *memo_of_checkpoint(const Dossier *dossier, json_t *own) {
    const json_t *flags = json_object_get(dossier->state, "flags");
    const char *checkpoint = fact_text(flags, "resume_from_checkpoint");
    Error ignored;
    Path path;
    if (!checkpoint || !path_is_folder(checkpoint) ||
        !path_format(&path, &ignored, "%s/checkpoint-%.0f", output_dir(dossier),
                     fact_number(dossier->state, "first_step")) ||
        path_is_folder(path.text) || !path_format(&path, &ignored, "%s/..", checkpoint)) {
        return own;
    }
    json_decref(own);
    json_t *memo = NULL;
    papers_find_foreign_report(path.text, &memo);
    return memo;
}

static void begin(Dossier *dossier) {
    json_t *state = dossier->state;
    dossier->began_at = dossier->state_at;
    papers_sweep(output_dir(dossier));
    json_t *memo = NULL;
    if (papers_find_foreign_report(output_dir(dossier), &memo)) {
        event_warning(dossier->warnings,
                      "%s/" REPORT_FILE " is not packtrain's, so this run writes no report",
                      output_dir(dossier));
        dossier->leaves_report = true;
    }
    dossier->leaves_report |= fact_holds(memo, "trains") && !fact_holds(state, "trains");
    double first_step = fact_number(state, "first_step");
    if (first_step > 0) {
        memo = memo_of_checkpoint(dossier, memo);
        trace_restore(&dossier->trace, json_object_get(memo, "spans"),
                      json_object_get(state, "history"), first_step);
    }
    Error error;
    if (dossier->tensorboard &&
        !board_open(&dossier->board, state, dossier->logging_dir,
                    first_step > 0 ? fact_text(memo, "tensorboard") : NULL, &error)) {
        give_up_board(dossier, &error);
    }
    json_decref(memo);
}

static Page page_of(const Dossier *dossier) {
    return (Page){dossier->state, &dossier->trace, dossier->run_name,
                  clock_seconds() - dossier->state_at};
}

static void write_report(Dossier *dossier) {
    double start = clock_seconds();
    Page page = page_of(dossier);
    Bytes html = {0};
    locale_t outer = uselocale(dossier->plain);
    page_write(&page, &html);
    uselocale(outer);
    json_t *memo =
        json_pack("{s:b, s:o*, s:o*}", "trains", fact_holds(page.state, "trains"), "tensorboard",
                  dossier->board.stream ? json_string(dossier->board.place.text) : NULL, "spans",
                  trace_store(&dossier->trace));
    Error error;
    if (!papers_save_report(output_dir(dossier), &html, memo, &error) &&
        !dossier->report_has_failed) {
        dossier->report_has_failed = true;
        event_warning(dossier->warnings, "%s; the run goes on", error.message);
    }
    json_decref(memo);
    bytes_free(&html);
    double now = clock_seconds();
    double usual = fmin((now - dossier->began_at) / PAUSES_PER_RUN, USUAL_PAUSE);
    dossier->report_due_at =
        now + fmax(fmax(usual, SHORTEST_PAUSE), PAUSE_PER_COST * (now - start));
}

static void write_card(Dossier *dossier) {
    if (papers_find_foreign_card(output_dir(dossier))) {
        event_note(dossier->warnings,
                   "Kept your %s/" CARD_FILE "; without it, a run writes a model card",
                   output_dir(dossier));
        dossier->leaves_card = true;
        return;
    }
    Bytes markdown = {0};
    locale_t outer = uselocale(dossier->plain);
    card_write(dossier->state, &markdown);
    uselocale(outer);
    Error error;
    if (!papers_save_card(output_dir(dossier), &markdown, &error) && !dossier->card_has_failed) {
        dossier->card_has_failed = true;
        event_warning(dossier->warnings, "%s; the run goes on", error.message);
    }
    bytes_free(&markdown);
}

static void take_state(Dossier *dossier, json_t *state) {
    bool is_first = !dossier->state;
    json_incref(state);
    json_decref(dossier->state);
    dossier->state = state;
    dossier->state_at = clock_seconds();
    if (is_first) {
        begin(dossier);
    }
    Error error;
    if (dossier->board.stream && !board_update(&dossier->board, state, &error)) {
        give_up_board(dossier, &error);
    }
    if (fact_holds(state, "saved") && !dossier->leaves_card) {
        write_card(dossier);
    }
    Page page = page_of(dossier);
    if (!page_is_live(&page)) {
        dossier->report_due_at = 0;
    }
}

static bool has_something_to_tell(const json_t *state) {
    const json_t *results = json_object_get(state, "results");
    return fact_text(state, "output_dir") &&
           (fact_holds(state, "trains") || json_object_get(results, "eval_loss") ||
            json_object_get(results, "predict_loss"));
}

/* Steps and progress also catch up on a state that came during a pause. */
static void notify(void *context, const Event *event) {
    Dossier *dossier = context;
    if (event->kind == EVENT_STATE && has_something_to_tell(event->values)) {
        take_state(dossier, event->values);
    } else if (event->kind == EVENT_STEP) {
        trace_add_step(&dossier->trace, event->values);
    } else if (event->kind == EVENT_SAVE) {
        dossier->report_due_at = 0; /* a run that resumes there takes its curves from the report */
    } else if (event->kind != EVENT_PROGRESS) {
        return;
    }
    if (dossier->state && !dossier->leaves_report && clock_seconds() >= dossier->report_due_at) {
        write_report(dossier);
    }
}

Listener dossier_listener(Dossier *dossier) {
    return (Listener){notify, dossier};
}

void dossier_free(Dossier *dossier) {
    if (!dossier) {
        return;
    }
    board_close(&dossier->board);
    json_decref(dossier->state);
    if (dossier->plain) {
        freelocale(dossier->plain);
    }
    free(dossier->logging_dir);
    free(dossier->run_name);
    free(dossier);
}
