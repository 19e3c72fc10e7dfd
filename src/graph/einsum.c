/* Products with lettered axes. Their gradients are products with the same letters. */
#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "graph/node.h"

static int letter_axis(const Letters *letters, char letter) {
    const char *found = strchr(letters->text, letter);
    return found ? (int)(found - letters->text) : -1;
}

/* Appends those of `from` that the result keeps and that `other` has too, or has not. */
static void append_kept(Letters *to, const Letters *from, const Letters *other, bool shared,
                        const Letters *result) {
    for (const char *letter = from->text; *letter; letter++) {
        if (letter_axis(result, *letter) >= 0 && (letter_axis(other, *letter) >= 0) == shared) {
            to->text[strlen(to->text)] = *letter;
        }
    }
}

static DotLetters dot_letters(Letters a, Letters b, Letters result) {
    DotLetters letters = {.a = a, .b = b};
    append_kept(&letters.result, &a, &b, true, &result);
    append_kept(&letters.result, &a, &b, false, &result);
    append_kept(&letters.result, &b, &a, false, &result);
    return letters;
}

static bool each_is_paired(const Letters *own, const Letters *second, const Letters *third) {
    for (int axis = 0; own->text[axis]; axis++) {
        char letter = own->text[axis];
        if (letter_axis(own, letter) != axis ||
            (letter_axis(second, letter) < 0 && letter_axis(third, letter) < 0)) {
            return false;
        }
    }
    return true;
}

static bool product_fits(Tensor a, Letters of_a, Tensor b, Letters of_b, Letters of_result) {
    bool fits =
        a->shape.dtype == b->shape.dtype && (int)strlen(of_a.text) == a->shape.dims.rank &&
        (int)strlen(of_b.text) == b->shape.dims.rank && each_is_paired(&of_a, &of_b, &of_result) &&
        each_is_paired(&of_b, &of_a, &of_result) && each_is_paired(&of_result, &of_a, &of_b);
    for (int axis = 0; fits && of_a.text[axis]; axis++) {
        int partner = letter_axis(&of_b, of_a.text[axis]);
        fits = partner < 0 || tensor_size(a, axis) == tensor_size(b, partner);
    }
    return fits;
}

static bool has_own_letter(const Letters *letters, const Letters *other) {
    return letters->text[strspn(letters->text, other->text)] != 0;
}

/* XLA is fast enough where one operand is a vector. */
bool node_is_kernel_product(Tensor node) {
    return node->op == OP_DOT && graph_has_kernels(node->graph, node->shape.dtype) &&
           has_own_letter(&node->letters.a, &node->letters.b) &&
           has_own_letter(&node->letters.b, &node->letters.a);
}

Tensor node_product(Tensor a, Letters of_a, Tensor b, Letters of_b, Letters of_result) {
    if (!product_fits(a, of_a, b, of_b, of_result)) {
        return graph_fail(a->graph, "%s,%s->%s does not fit %s and %s", of_a.text, of_b.text,
                          of_result.text, dims_text(a->shape.dims).text,
                          dims_text(b->shape.dims).text);
    }
    Node node = {.op = OP_DOT, .operands = {a, b}, .letters = dot_letters(of_a, of_b, of_result)};
    DotLetters swapped = dot_letters(of_b, of_a, of_result);
    if (string_equal(swapped.result.text, of_result.text)) { /* saves the transposition */
        node = (Node){.op = OP_DOT, .operands = {b, a}, .letters = swapped};
    }
    node.graph = a->graph;
    node.shape.dtype = a->shape.dtype;
    if (node_is_kernel_product(&node)) {
        node.letters.result = of_result;
    }
    Dims order = NO_DIMS;
    for (int axis = 0; of_result.text[axis]; axis++) {
        char letter = node.letters.result.text[axis];
        int in_a = letter_axis(&of_a, letter);
        node.shape.dims.at[node.shape.dims.rank++] =
            in_a >= 0 ? tensor_size(a, in_a) : tensor_size(b, letter_axis(&of_b, letter));
        order.at[order.rank++] = letter_axis(&node.letters.result, of_result.text[axis]);
    }
    return tensor_transpose(node_add(node), order);
}

Tensor tensor_einsum(const char *formula, Tensor a, Tensor b) {
    _Static_assert(MAX_RANK == 6, "the widths in the format below");
    Letters of_a = {0};
    Letters of_b = {0};
    Letters of_result = {0};
    char rest = 0;
    if (sscanf(formula, "%6[a-z],%6[a-z]->%6[a-z]%c", of_a.text, of_b.text, of_result.text,
               &rest) != 3) {
        return graph_fail(a->graph, "\"%s\" is not a product formula", formula);
    }
    return node_product(a, of_a, b, of_b, of_result);
}
