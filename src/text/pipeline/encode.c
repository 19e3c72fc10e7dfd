/* One text on its way through a pipeline. */
#include <stdlib.h>
#include <string.h>

#include "text/pipeline/pipeline.h"

typedef struct {
    const Pipeline *pipeline;
    Text text;
    PipelineOutput output;
    size_t offsets_start; /* the size of `output.offsets` before this text */
    Guard guard;
    PieceBuffer normalized[2];
    Bytes word_spans;
    Stage *stages;
} Encoding;

static void add_offsets(Encoding *encoding, TextSpan span, Text token) {
    Bytes *offsets = encoding->output.offsets;
    span = post_processors_trim(&encoding->pipeline->post_processors, encoding->text, span, token,
                                offsets->size == encoding->offsets_start);
    bytes_append(offsets, &span, sizeof span);
}

static void add_word(const Encoding *encoding, Piece piece, bool is_added) {
    PipelineWord word = {piece_origin(piece, 0, piece.text.size), is_added};
    bytes_append(encoding->output.words, &word, sizeof word);
}

static void take_word(Stage *stage, Piece word) {
    Encoding *encoding = (Encoding *)stage->settings;
    const SubwordModel *model = &encoding->pipeline->model;
    Bytes *ids = encoding->output.ids, *spans = &encoding->word_spans;
    if (!ids) {
        add_word(encoding, word, false);
        return;
    }
    if (!encoding->output.offsets) {
        model->encode(model, word.text, (WordTokens){ids, NULL});
        return;
    }
    size_t first = BYTES_COUNT(ids, int32_t);
    bytes_truncate(spans, 0);
    model->encode(model, word.text, (WordTokens){ids, spans});
    for (size_t i = 0; !ids->failed && i < BYTES_COUNT(spans, TextSpan); i++) {
        TextSpan span = BYTES_ITEMS(spans, TextSpan)[i];
        int32_t id = BYTES_ITEMS(ids, int32_t)[first + i];
        Text token = id == model->unknown && model->keeps_unknown_text
                         ? text_slice(word.text, span.start, span.end)
                         : encoding->pipeline->tokens[id];
        add_offsets(encoding, piece_origin(word, span.start, span.end), token);
    }
}

static void take_added_token(Encoding *encoding, Piece token, int32_t id) {
    if (!encoding->output.ids) {
        add_word(encoding, token, true);
        return;
    }
    BYTES_PUSH(encoding->output.ids, int32_t, id);
    if (encoding->output.offsets) {
        add_offsets(encoding, piece_origin(token, 0, token.text.size), token.text);
    }
}

typedef void TakePlain(Encoding *encoding, Piece piece);

static void split_at_added(Encoding *encoding, const AddedTokens *added, Piece piece,
                           TakePlain *take_plain) {
    AddedSearch search = {.text = piece.text};
    for (;;) {
        int32_t id = added_tokens_next(added, &search);
        take_plain(encoding, piece_slice(piece, search.plain.start, search.plain.end));
        if (id < 0) {
            return;
        }
        take_added_token(encoding, piece_slice(piece, search.token.start, search.token.end), id);
    }
}

static void pre_tokenize(Encoding *encoding, Piece piece) {
    stage_take(encoding->stages, piece);
}

/* Returns what follows it. */
static Piece take_language_code(Encoding *encoding, Piece piece) {
    const SubwordModel *model = &encoding->pipeline->model;
    Text text = piece.text;
    const char *closing =
        text_starts_with(text, TEXT_OF(">>")) ? memmem(text.data, text.size, "<<", 2) : NULL;
    if (!closing) {
        return piece;
    }
    size_t end = (size_t)(closing - text.data) + 2;
    int32_t id = vocabulary_find(&model->vocabulary, text_slice(text, 0, end));
    take_added_token(encoding, piece_slice(piece, 0, end), id < 0 ? model->unknown : id);
    return piece_slice(piece, end, text.size);
}

static void normalize(Encoding *encoding, Piece piece) {
    const Pipeline *pipeline = encoding->pipeline;
    piece = pipeline->has_language_codes ? take_language_code(encoding, piece) : piece;
    piece =
        normalizers_apply(&pipeline->normalizers, piece, encoding->normalized, &encoding->guard);
    split_at_added(encoding, &pipeline->after_normalizing, piece, pre_tokenize);
}

static void run(Encoding *encoding, Piece piece) {
    const Pipeline *pipeline = encoding->pipeline;
    Stage stages[STAGE_LIMIT + 1];
    size_t count = pre_tokenizers_start(&pipeline->pre_tokenizers, encoding->output.is_word,
                                        &encoding->guard, stages);
    stages[count] = (Stage){.apply = take_word, .settings = encoding};
    encoding->stages = stages;
    split_at_added(encoding, &pipeline->before_normalizing, piece, normalize);
    encoding->stages = NULL;
    for (size_t i = 0; i < count; i++) {
        piece_buffer_free(&stages[i].buffer);
    }
    piece_buffer_free(&encoding->normalized[0]);
    piece_buffer_free(&encoding->normalized[1]);
}

/* Each byte stands for its own character. NULL without memory. */
static TextSpan *create_origins(Text text) {
    TextSpan *origins = reallocarray(NULL, text.size, sizeof *origins);
    for (size_t start = 0, end = 0; origins && start < text.size; start = end) {
        text_next(text, &end);
        for (size_t at = start; at < end; at++) {
            origins[at] = (TextSpan){start, end};
        }
    }
    return origins;
}

static bool has_failed(const Bytes *bytes) {
    return bytes && bytes->failed;
}

bool pipeline_encode(const Pipeline *pipeline, Text text, PipelineOutput output, Error *error) {
    if (text.size == 0) {
        return true;
    }
    size_t valid = text_valid_size(text);
    if (valid < text.size) {
        return FAIL_INPUT(error, "byte %zu of the text is not UTF-8; save the file as UTF-8",
                          valid + 1);
    }
    bool needs_origins = output.offsets || output.words || pipeline->pre_tokenizers.needs_origins;
    TextSpan *origins = needs_origins ? create_origins(text) : NULL;
    if (needs_origins && !origins) {
        return FAIL_MEMORY(error);
    }
    Encoding encoding = {
        .pipeline = pipeline,
        .text = text,
        .output = output,
        .offsets_start = output.offsets ? output.offsets->size : 0,
        .guard = guard_for(text.size),
    };
    run(&encoding, (Piece){text, origins});
    if (has_failed(output.ids) || has_failed(output.offsets) || has_failed(output.words) ||
        encoding.word_spans.failed) {
        encoding.guard.fault = FAULT_MEMORY;
    }
    bytes_free(&encoding.word_spans);
    free(origins);
    return guard_check(&encoding.guard, error);
}
