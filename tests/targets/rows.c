#include "rows.h"

#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "support/support.h"

const ProgramRow ROWS[] = {
    {"ner", "bert", .usual = V5E},
    {"ner", "distilbert", .usual = V3},
    {"ner", "roberta", .usual = 0},
    {"ner", "xlm-roberta", .usual = 0},
    {"mlm", "bert", .usual = V3},
    {"mlm", "distilbert", .usual = OLD_V2},
    {"mlm", "roberta", .usual = V5E},
    {"mlm", "xlm-roberta", .usual = 0},
    {"classify", "bert", .usual = OLD_V5E},
    {"classify", "distilbert", .usual = V5E},
    {"classify", "roberta", .usual = 0},
    {"classify", "xlm-roberta", .usual = V3},
    {"classify", "modernbert", .usual = V5E | H100_8, .flags = {"--gradient_checkpointing"}},
    {"mlm", "modernbert", .usual = V3},
    {"classify", "deberta", .usual = V5E | H100_8},
    {"ner", "deberta", .usual = OLD_V2, .flags = {"--gradient_checkpointing"}},
    {"classify", "mpnet", .usual = V3, .flags = {"--pooling=mean"}},
    {"mlm", "camembert", .usual = 0},
    {"seq2seq", "mt5", .usual = 0},
    {"seq2seq", "marian", .usual = V5E, .flags = {"--predict_with_generate"}},
    {"clm", "llama", .usual = V5E | H100_8},
    {"classify", "bert", .flags = {"--label_column_name=topics", "--optim=sgd"}},
    {"classify", "bert", .flags = {"--label_column_name=score", "--bf16=false"}, .compute = "f32"},
    {"ner", "bert", .only = V5E, .flags = {"--packing=false", "--label_smoothing_factor=0.1"}},
    {"mlm", "xlm-roberta", .usual = V2 | OLD_V5E | H100_8,
     .flags = {"--shard_optimizer", "--gradient_checkpointing"}, .shows = "reduce_scatter"},
    {"classify", "bert", .only = V2 | H100,
     .flags = {"--optim=sgd", "--head_optim=adamw", "--freeze=embeddings"}},
    {"ner", "bert", .only = H100, .flags = {"--fp16"}, .compute = "f16"},
    {"seq2seq", "t5", .usual = V3 | V5E | OLD_V2,
     .flags = {"--predict_with_generate", "--num_beams=4", "--optim=adafactor"}},
    {"seq2seq", "flan-t5", .usual = V3 | V5E,
     .flags = {"--predict_with_generate", "--num_beams=1"}},
    {"seq2seq", "t5", .usual = V5E | OLD_V2 | H100_8,
     .flags = {"--predict_with_generate", "--do_sample", "--top_p=0.9", "--num_beams=2",
               "--repetition_penalty=1.2", "--min_new_tokens=2"}},
    {"clm", "gemma2", .usual = V5E | OLD_V2 | H100_8,
     .flags = {"--max_new_tokens=8", "--num_beams=2"}},
    {"clm", "qwen3", .usual = V3,
     .flags = {"--max_new_tokens=8", "--do_sample", "--top_k=0", "--top_p=0.9"}},
    {"mlm", "bert", .usual = V5E | OLD_V2 | H100_8, .flags = {"--gradient_checkpointing"},
     .length = 1280, .shows = "stablehlo.while"},
    {"classify", "llama", .usual = V5E | OLD_V2 | H100_8,
     .flags = {"--use_peft", "--lora_target_modules=all-linear", "--shard_weights"},
     .shows = "all_gather"},
    {"mlm", "bert", .usual = V3 | H100_8, .flags = {"--shard_weights", "--gradient_checkpointing"},
     .shows = "reduce_scatter"},
    {"seq2seq", "t5", .flags = {"--use_peft", "--shard_weights", "--predict_with_generate"}},
    {"seq2seq", "t5", .length = 1280, .shows = "stablehlo.while"},
    {"clm", "llama", .usual = V5E | OLD_V2, .chunk = 24, .shows = "stablehlo.while"},
    {"clm", "gemma2", .usual = V5E, .flags = {"--gradient_checkpointing"}, .length = 1280,
     .shows = "stablehlo.while"},
    {"clm", "gpt2", .usual = V3},
    {"classify", "gemma3", .usual = V5E},
    {"classify", "qwen3", .flags = {"--pooling=mean"}},
    {"ner", "qwen2", .usual = 0},
    {"embed", "bert", .usual = V5E | OLD_V2 | H100_8, .shows = "all_gather"},
    {"embed", "qwen3", .usual = V3 | H100_8, .flags = {"--loss=in_batch", "--use_peft"}},
    {"embed", "modernbert", .usual = V5E | H100_8, .flags = {"--loss=in_batch"}, .groups = 2048,
     .shows = "stablehlo.while"},
    {"qa", "distilbert", .usual = V5E | OLD_V2 | H100_8, .flags = {"--version_2_with_negative"}},
};
const size_t ROW_COUNT = COUNT_OF(ROWS);

Bytes row_name(const ProgramRow *row) {
    Bytes name = {0};
    bytes_printf(&name, "%s %s", row->task, row->family);
    for (const char *const *flag = row->flags; *flag; flag++) {
        bytes_printf(&name, " %s", *flag);
    }
    if (row->chunk > 0) {
        bytes_printf(&name, " in chunks");
    }
    if (row->length > 0) {
        bytes_printf(&name, " in rows of %zu", row->length);
    }
    return name;
}

bool row_suits(const ProgramRow *row, Platform platform) {
    return row->only == 0 || row->only & (platform == PLATFORM_CUDA ? H100 : ~(unsigned)H100);
}

static void lengthen(Layout *layout, size_t length) {
    layout->length = length;
    if (layout->target_length > 0) {
        layout->target_length = length;
        layout->targets = layout->rows * length;
    }
}

TinyRun row_open(const ProgramRow *row, Platform platform, int devices) {
    Error error;
    const char *script = NULL;
    const TaskKind *task = task_named(row->task, &script, &error);
    assert_ok(task, error);
    Hardware hardware = {.platform = platform, .count = (size_t)devices, .has_bf16 = true};
    TinyRun run = tiny_run_open(task, row->family, row->flags, hardware);
    ModelConfig *config = &run.files.model->config;
    config->dropout = config->attention_dropout = config->token_dropout = config->sequence_dropout =
        config->span_dropout = 0.1;
    run.plan.spec.head_chunk = row->chunk;
    if (row->groups > 0) {
        run.plan.spec.update = (UpdateSize){row->groups, 2 * row->groups};
    }
    if (row->length > 0) {
        lengthen(&run.plan.spec.training, row->length);
        lengthen(&run.plan.spec.evaluation, row->length);
    }
    return run;
}

static void check_text(const char *text, ProgramKind kind, const ProgramRow *row, int devices) {
    const Signature *signature = &SIGNATURES[kind];
    const char *compute = row->compute ? row->compute : "bf16";
    bool runs_model = signature->takes_batch || signature->takes_integers;
    bool updates = signature->access[STATE_WEIGHTS] == ACCESS_REPLACE;
    char replicas[32];
    snprintf(replicas, sizeof replicas, "num_replicas = %d ", devices);
    require(strstr(text, replicas));
    bool holds_bf16 =
        strstr(text, "xbf16> {tf.aliasing_output") != NULL; /* frozen weights, or a cache */
    assert_int_equal(strstr(text, "xbf16>") != NULL,
                     (runs_model || holds_bf16) && string_equal(compute, "bf16"));
    assert_int_equal(strstr(text, "xf16>") != NULL, runs_model && string_equal(compute, "f16"));
    assert_int_equal(strstr(text, "all_reduce") != NULL, updates && devices > 1);
    if (row->shows && kind == PROGRAM_STEP && devices > 1) {
        require(strstr(text, row->shows));
    }
}

ProgramSource row_program(const ProgramRow *row, const ProgramSpec *spec, ProgramKind kind,
                          int devices) {
    Error error;
    ProgramSource source;
    assert_ok(build_program(spec, kind, &source, &error), error);
    check_text(source.text.data, kind, row, devices);
    return source;
}
