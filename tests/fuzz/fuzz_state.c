/* A checkpoint's packtrain_state.json. No mutation gets past the file's own digest, so what follows
 * that check is also given the JSON directly. */
#include "checkpoint/fingerprint.h"
#include "checkpoint/state_file.h"
#include "fuzz/fuzz.h"
#include "store/file_digests.h"

static json_t *known_identity;

static void use(const SavedState *state) {
    Error error;
    FUZZ_CHECK(fingerprint_global_batch(state->fingerprint) > 0);
    FUZZ_CHECK(file_digests_check(state->digests, fuzz_folder(), &error) || error.message[0]);
    Bytes changes = {0};
    fingerprint_compare(state->fingerprint, state->fingerprint, (Strictness){.scoring = true},
                        &changes);
    FUZZ_CHECK(changes.size == 0);
    fingerprint_compare(state->fingerprint, known_identity, (Strictness){.scoring = true},
                        &changes);
    bytes_free(&changes);

    SavedState again;
    FUZZ_CHECK_WITH(state_write(state, fuzz_folder(), &error) &&
                        state_read(&again, fuzz_folder(), &error),
                    error.message);
    FUZZ_CHECK(again.stage == state->stage && json_equal(again.fingerprint, state->fingerprint));
    FUZZ_CHECK(again.training.totals.steps == state->training.totals.steps);
    FUZZ_CHECK(again.training.totals.loss_sum == state->training.totals.loss_sum);
    state_free(&again);
}

static bool run(Text input) {
    if (!known_identity) {
        known_identity = json_pack("{s:s, s:{s:f}}", "task", "ner", "training_flags", "seed", 1.0);
    }
    Error error;
    SavedState state;
    fuzz_write("model.safetensors", input);
    fuzz_write(STATE_FILE, input);
    bool is_whole = state_read(&state, fuzz_folder(), &error);
    FUZZ_CHECK(is_whole || error.message[0]);
    state_free(&state);

    json_t *json = json_loadb(input.data, input.size, 0, NULL);
    bool accepted = json && state_parse(&state, json, &error);
    FUZZ_CHECK(accepted || !is_whole);
    if (accepted) {
        use(&state);
    }
    state_free(&state);
    json_decref(json);
    return accepted;
}

static void add_seeds(void) {
    fuzz_each_file("tests/fixtures/format-1/*/" STATE_FILE, fuzz_add_file);
}

const FuzzTarget FUZZ_TARGET = {"state", run, add_seeds};
