/* What the families of FORM_ENCODER_DECODER share: attention in packed rows, and generation. */
#ifndef PACKTRAIN_MODEL_ENCODER_DECODER_H
#define PACKTRAIN_MODEL_ENCODER_DECODER_H

#include "model/family.h"

typedef enum { PROJECT_KEY, PROJECT_VALUE, PROJECT_QUERY, PROJECTIONS } Projection;

/* Of the encoder's or the decoder's attention. */
typedef struct {
    int64_t layers, heads, head_size;
} StackShape;

/* Attention within packed rows, or to the cache. For a module's input `x` it gives
 * [..., heads, head size]. */
typedef struct {
    Tensor (*attend)(void *context, Scope module, AttentionKind kind, int layer, Tensor x);
    void *context;
} Attender;

typedef struct {
    bool decodes;
    Tensor tokens, positions; /* [rows, length] or [n] */
    Tensor keys;              /* [..., 1] for dropout, or NULL */
    Attender attender;
} StackInputs;

/* Every `model` is the scope of the whole model. */
struct Stacks {
    StackShape (*shape)(const ModelConfig *config, bool decodes);
    /* The last layer's output. */
    States (*run)(Scope model, const ModelConfig *config, StackInputs inputs);
    /* The scope of the decoder's attention to the source in a layer. */
    Scope (*source_module)(Scope model, int layer);
    /* [..., hidden] -> [..., heads, head size]. A query is already scaled. */
    Tensor (*project)(Scope module, StackShape shape, Projection projection, Tensor x);
    /* NULL, or the bias [heads, n] of self-attention for `offsets` [n], each a key's position minus
     * its query's, among at most `length` tokens. In the decoder it also hides later keys. */
    Tensor (*bias_at)(Scope model, const ModelConfig *config, bool decodes, Tensor offsets,
                      int64_t length);
};

/* The decoder's output at all its slots. */
States encoder_decoder_body(Scope model, const ModelConfig *config, ModelInputs inputs);

extern const Generation ENCODER_DECODER_GENERATION;

#endif
