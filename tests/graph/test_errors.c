/* A graph reports its first mistake, whatever is built after it. */
#include "graph/stablehlo.h"
#include "support/support.h"

static Tensor matrix(int64_t rows, int64_t columns) {
    Error error;
    return graph_input(graph_new(1, &error), (Shape){DTYPE_F32, DIMS(rows, columns)});
}

static void check_failed(Tensor result, const char *expected) {
    Tensor later = tensor_sum_all(tensor_einsum("ab,bc->ac", tensor_exp(result), result));
    Tensor gradient = NULL;
    tensor_gradients(later, &result, 1, &gradient);
    graph_output(gradient);
    Error error;
    Bytes text = {0};
    assert_false(stablehlo_emit(tensor_graph(result), &text, &error));
    assert_contains(error.message, expected);
    graph_free(tensor_graph(result));
}

static void shapes_are_checked(void **state) {
    (void)state;
    Tensor x = matrix(2, 3);
    check_failed(tensor_add(x, tensor_transpose(x, DIMS(1, 0))),
                 "cannot broadcast [3, 2] with [2, 3]");
    check_failed(tensor_reshape(matrix(2, 3), DIMS(5)), "cannot reshape [2, 3] with [5]");
    check_failed(tensor_transpose(matrix(2, 3), DIMS(1, 1)), "cannot transpose");
    check_failed(tensor_slice(matrix(2, 3), 1, 2, 4), "cannot slice");
    check_failed(tensor_pad(matrix(2, 3), 2, 1, 1), "has no axis 2");
    check_failed(tensor_sum(matrix(2, 3), DIMS(2)), "cannot reduce");
    x = matrix(2, 3);
    check_failed(tensor_take_rows(x, x), "cannot index");
}

static void products_are_checked(void **state) {
    (void)state;
    static const char *const FORMULAS[] = {"ab,bc->ac",  "ab,cb->a", "aa,ab->b",
                                           "ab,ab->abc", "a,ab->b",  "ab,ab"};
    for (size_t i = 0; i < COUNT_OF(FORMULAS); i++) {
        Tensor x = matrix(2, 3);
        check_failed(tensor_einsum(FORMULAS[i], x, x), FORMULAS[i]);
    }
}

static void types_and_owners_are_checked(void **state) {
    (void)state;
    Tensor x = matrix(2, 3);
    check_failed(tensor_add(x, tensor_convert(x, DTYPE_BF16)), "element type");
    check_failed(tensor_exp(tensor_convert(matrix(2, 3), DTYPE_I32)), "got integers");
    Tensor foreign = matrix(2, 3);
    check_failed(tensor_add(matrix(2, 3), foreign), "another graph");
    graph_output_in_place(tensor_sum_all(foreign), foreign);
    check_failed(foreign, "of its own shape");
}

static void transpose_carried(const void *context, Tensor index, Tensor *carried) {
    (void)context;
    (void)index;
    *carried = tensor_transpose(*carried, DIMS(1, 0));
}

static Tensor looped(Tensor x, DType index_type) {
    Tensor index = graph_constant(tensor_graph(x), index_type, 0);
    tensor_loop(index, index, transpose_carried, NULL, &x, 1);
    return x;
}

static void loops_and_their_slices_are_checked(void **state) {
    (void)state;
    check_failed(looped(matrix(2, 3), DTYPE_I32), "changed the shape");
    check_failed(looped(matrix(2, 2), DTYPE_F32), "two i32 scalars");
    Tensor x = matrix(2, 2);
    Tensor gradient = NULL;
    tensor_gradients(tensor_sum_all(looped(x, DTYPE_I32)), &x, 1, &gradient);
    check_failed(gradient, "has none");
    x = matrix(2, 3);
    check_failed(tensor_slice_at(x, graph_constant(tensor_graph(x), DTYPE_I32, 0), 3),
                 "cannot slice");
    x = matrix(2, 3);
    check_failed(tensor_update_at(x, graph_constant(tensor_graph(x), DTYPE_I32, 0),
                                  tensor_slice(x, 1, 0, 2)),
                 "cannot update");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_are_checked),
        cmocka_unit_test(products_are_checked),
        cmocka_unit_test(loops_and_their_slices_are_checked),
        cmocka_unit_test(types_and_owners_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
