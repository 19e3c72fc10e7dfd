#include "model/t5/bias.h"
#include "support/execute.h"
#include "support/support.h"

/* Where Transformers starts each bucket after the exact ones, for 32 buckets and a distance of 128.
 */
static const int64_t ENCODER_EDGES[] = {8, 12, 16, 23, 32, 46, 64, 91};
static const int64_t DECODER_EDGES[] = {16, 19, 21, 24, 27, 31, 35, 40,
                                        46, 52, 59, 67, 77, 87, 99, 113};

static int64_t expected_bucket(bool decodes, int64_t offset) {
    const int64_t *edges = decodes ? DECODER_EDGES : ENCODER_EDGES;
    int64_t exact = edges[0];
    int64_t distance = offset < 0 ? -offset : offset;
    int64_t bucket = distance < exact ? distance : exact - 1;
    for (int64_t i = 0; i < exact; i++) {
        bucket += distance >= edges[i];
    }
    return bucket + (offset > 0 ? 16 : 0);
}

/* With a table that holds its own indexes, the bias shows the buckets. */
static void check_row(bool decodes) {
    enum { BUCKETS = 32, HEADS = 2, LENGTH = 150, CELLS = (2 * LENGTH - 1) * HEADS };
    Error error;
    Graph *graph = graph_new(1, &error);
    Parameters parameters = {0};
    Graph *naming = graph_new(1, &error);
    scope_parameter(parameters_collect(&parameters, naming),
                    "block.0.layer.0.SelfAttention.relative_attention_bias.weight", PARAMETER_TABLE,
                    DIMS(BUCKETS, HEADS));
    graph_free(naming);
    Tensor table = tensor_reshape(graph_iota(graph, DTYPE_F32, (int64_t)BUCKETS * HEADS),
                                  DIMS(BUCKETS, HEADS));
    ModelConfig config = {.heads = HEADS,
                          .own = &(T5Config){.buckets = BUCKETS, .max_distance = 128}};
    static float bias[CELLS + HEADS];
    Scope stack = parameters_bind(&parameters, (Scope){.graph = graph, .weights = &table});
    Tensor by_head = t5_bias_at(stack, &config, decodes, attention_offsets(graph, LENGTH), LENGTH);
    evaluate_once(tensor_transpose(by_head, DIMS(1, 0)), bias);
    for (int64_t i = 0; i < CELLS; i++) {
        int64_t offset = i / HEADS + 1 - LENGTH;
        int64_t index = expected_bucket(decodes, offset) * HEADS + i % HEADS;
        assert_near(bias[i], decodes && offset > 0 ? (float)HIDDEN_SCORE : (float)index, 0);
    }
    parameters_free(&parameters);
}

static void every_distance_has_the_bucket_of_transformers(void **state) {
    (void)state;
    check_row(false);
    check_row(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_distance_has_the_bucket_of_transformers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
