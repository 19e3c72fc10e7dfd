#include "model/deberta/distances.h"

#include <math.h>
#include <stdlib.h>

/* The table has this many rows for each direction. */
static int64_t span_of(const DebertaConfig *deberta) {
    return deberta->buckets > 0 ? deberta->buckets : deberta->max_distance;
}

int64_t deberta_distance_row(const DebertaConfig *deberta, int64_t distance) {
    int64_t exact = deberta->buckets / 2;
    int64_t bucket = llabs(distance);
    if (deberta->buckets > 0 && bucket > exact) {
        double share = log((double)bucket / (double)exact) /
                       log((double)(deberta->max_distance - 1) / (double)exact);
        bucket = exact + (int64_t)ceil(share * (double)(exact - 1));
    }
    int64_t span = span_of(deberta);
    int64_t row = span + (distance < 0 ? -bucket : bucket);
    return row < 0 ? 0 : row < 2 * span ? row : 2 * span - 1;
}

/* For the distances `sign` x attention_offsets, counted from the row `first`. */
static Tensor rows_by_offset(Graph *graph, const DebertaConfig *deberta, int64_t length, int sign,
                             int64_t first) {
    double *rows = calloc(2 * (size_t)length, sizeof *rows);
    for (int64_t i = 0; rows && i < 2 * length; i++) {
        rows[i] = (double)(deberta_distance_row(deberta, sign * (i + 1 - length)) - first);
    }
    Tensor vector = rows ? graph_vector(graph, DTYPE_I32, rows, 2 * length)
                         : graph_fail(graph, "out of memory");
    free(rows);
    return vector;
}

Distances deberta_distances(Scope model, const ModelConfig *config, int64_t length) {
    const DebertaConfig *deberta = deberta_config(config);
    Scope encoder = scope_enter(model, "deberta.encoder");
    Tensor whole = scope_parameter(scope_enter(encoder, "rel_embeddings"), "weight",
                                   PARAMETER_MATRIX, DIMS(2 * span_of(deberta), config->hidden));
    int64_t first = deberta_distance_row(deberta, -length);
    int64_t end = deberta_distance_row(deberta, length) + 1;
    States table = {tensor_slice(whole, 0, first, end), NULL};
    if (deberta->normalises_distances) {
        table.values =
            layer_norm(scope_enter(encoder, "LayerNorm"), table.values, config->norm_epsilon);
    }
    if (model.training) { /* one dropout mask serves all examples of an update */
        Tensor rows = tensor_plus(graph_iota(model.graph, DTYPE_U32, end - first), (double)first);
        table.keys = layer_column(tensor_add(tensor_times(rows, 0x9E3779B9U), model.update_key));
    }
    return (Distances){config, table, rows_by_offset(model.graph, deberta, length, -1, first),
                       rows_by_offset(model.graph, deberta, length, 1, first)};
}

/* [offsets, heads, head size] */
static Tensor project(Scope layer, const ModelConfig *config, const char *kind, Tensor table,
                      Tensor rows) {
    Scope module = scope_enter(layer, "attention.self.%s%s_proj",
                               deberta_config(config)->shares_projections ? "" : "pos_", kind);
    return tensor_reshape(
        tensor_take_rows(layer_linear(module, table, config->hidden), rows),
        DIMS(tensor_size(rows, 0), config->heads, config->hidden / config->heads));
}

void deberta_add_distances(const void *context, Scope layer, Attention *attention) {
    const Distances *distances = context;
    const ModelConfig *config = distances->config;
    layer.keys = distances->table.keys;
    Tensor table = layer_dropout(scope_enter(layer, "attention.self.pos_dropout"),
                                 distances->table.values, config->dropout, distances->table.keys);
    if (deberta_config(config)->content_to_position) {
        attention->relative.keys = project(layer, config, "key", table, distances->key_rows);
    }
    if (deberta_config(config)->position_to_content) {
        attention->relative.queries = project(layer, config, "query", table, distances->query_rows);
    }
    double head_size = (double)config->hidden / (double)config->heads;
    attention->scale = 1 / sqrt(head_size * (1 + deberta_relative_terms(config)));
}
