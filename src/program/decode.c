#include "program/decode.h"

size_t encode_offset(GenerationLayout layout, EncodePart part) {
    return part * layout.rows * layout.length;
}

static Dims decode_dims(GenerationLayout layout, DecodePart part) {
    CacheSize size = layout.cache;
    int64_t beams = size.slots * size.beams;
    switch (part) {
    case DECODE_TOKENS:
        return DIMS(beams);
    case DECODE_ANCESTORS:
        return DIMS(size.slots, size.beams, size.length);
    case DECODE_FACTORS:
        return DIMS(FACTOR_COUNT);
    case DECODE_KEYS:
        return DIMS(beams, 1);
    case DECODE_SEEN:
        return DIMS(beams, (int64_t)layout.processors.seen_size);
    case DECODE_BANNED:
        return DIMS(beams, (int64_t)layout.processors.banned_size);
    default:
        return DIMS(size.slots);
    }
}

size_t decode_offset(GenerationLayout layout, DecodePart part) {
    size_t offset = 0;
    for (DecodePart earlier = 0; earlier < part; earlier++) {
        offset += dims_product(decode_dims(layout, earlier));
    }
    return offset;
}

static Tensor part_at(Tensor integers, size_t offset, Dims dims) {
    return tensor_reshape(
        tensor_slice(integers, 0, (int64_t)offset, (int64_t)(offset + dims_product(dims))), dims);
}

void generation_encode(const Model *model, Scope scope, GenerationLayout layout, Tensor integers,
                       Tensor *sources) {
    Tensor parts[ENCODE_END];
    for (EncodePart part = 0; part < ENCODE_END; part++) {
        parts[part] = part_at(integers, encode_offset(layout, part),
                              DIMS((int64_t)layout.rows, (int64_t)layout.length));
    }
    model_prefill(
        model, scope, layout.cache,
        (NewSources){parts[ENCODE_TOKENS], parts[ENCODE_SEGMENTS], parts[ENCODE_POSITIONS]},
        sources);
}

Offered generation_decode(const Model *model, Scope scope, GenerationLayout layout, Tensor integers,
                          const Tensor *sources, Tensor *past) {
    Tensor parts[DECODE_END];
    for (DecodePart part = 0; part < DECODE_END; part++) {
        Dims dims = decode_dims(layout, part);
        parts[part] =
            dims_product(dims) > 0 ? part_at(integers, decode_offset(layout, part), dims) : NULL;
    }
    NextTokens next = {parts[DECODE_TOKENS], parts[DECODE_POSITIONS], parts[DECODE_SOURCE_LENGTHS],
                       parts[DECODE_ANCESTORS]};
    ProcessorInputs inputs = {parts[DECODE_FACTORS], parts[DECODE_KEYS], parts[DECODE_SEEN],
                              parts[DECODE_BANNED]};
    return processors_apply(layout.processors, inputs,
                            model_advance(model, scope, layout.cache, next, sources, past));
}
