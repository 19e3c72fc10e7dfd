/* The state of a loop is the operands of its start or end but the first: the index, and the carried
 * values. Its parts are named by the id of the start and their place. */
#include "graph/stablehlo_loop.h"

#include "graph/stablehlo_operation.h"

static int state_size(Tensor node) {
    int size = 1;
    while (size + 1 < MAX_OPERANDS && node->operands[size + 1]) {
        size++;
    }
    return size;
}

static void put_state(Bytes *out, Tensor node) {
    for (int i = 0; i < state_size(node); i++) {
        bytes_printf(out, "%s%%v%zu", i ? ", " : "(", node->operands[i + 1]->id);
    }
    bytes_printf(out, ")");
}

/* With names, unless `name` is NULL. */
static void put_state_types(Bytes *out, Tensor node, const char *name) {
    for (int i = 0; i < state_size(node); i++) {
        bytes_printf(out, "%s", i ? ", " : "(");
        if (name) {
            bytes_printf(out, "%%%s%zu_%d: ", name, node->id, i);
        }
        stablehlo_put_type(out, node->operands[i + 1]->shape);
    }
    bytes_printf(out, ")");
}

void stablehlo_put_loop_start(Bytes *out, Tensor start) {
    size_t id = start->id;
    for (int i = 0; i < state_size(start); i++) {
        bytes_printf(out, "%s%%after%zu_%d", i ? ", " : "  ", id, i);
    }
    bytes_printf(out, " = \"stablehlo.while\"");
    put_state(out, start);
    bytes_printf(out, " ({\n  ^bb0");
    put_state_types(out, start, "tested");
    bytes_printf(out,
                 ":\n  %%more%zu = \"stablehlo.compare\"(%%tested%zu_0, %%v%zu) "
                 "{comparison_direction = #stablehlo<comparison_direction LT>} : "
                 "(tensor<i32>, tensor<i32>) -> tensor<i1>\n"
                 "  \"stablehlo.return\"(%%more%zu) : (tensor<i1>) -> ()\n  }, {\n  ^bb0",
                 id, id, start->operands[0]->id, id);
    put_state_types(out, start, "within");
    bytes_printf(out, ":\n");
}

void stablehlo_put_loop_end(Bytes *out, Tensor end) {
    bytes_printf(out, "  \"stablehlo.return\"");
    put_state(out, end);
    bytes_printf(out, " : ");
    put_state_types(out, end, NULL);
    bytes_printf(out, " -> ()\n  }) : ");
    put_state_types(out, end, NULL);
    bytes_printf(out, " -> ");
    put_state_types(out, end, NULL);
    bytes_printf(out, "\n");
}

/* A reshape to its own shape, which gives the value a node's name. */
void stablehlo_put_loop_value(Bytes *out, Tensor value) {
    Tensor of = value->operands[0];
    bool is_within = of->op == OP_LOOP_START;
    bytes_printf(out, "  %%v%zu = \"stablehlo.reshape\"(%%%s%zu_%d) : (", value->id,
                 is_within ? "within" : "after", is_within ? of->id : of->operands[0]->id,
                 value->place);
    stablehlo_put_type(out, value->shape);
    bytes_printf(out, ") -> ");
    stablehlo_put_type(out, value->shape);
    bytes_printf(out, "\n");
}
