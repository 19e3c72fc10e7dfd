#include "rows.h"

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
    {"classify", "bert", .flags = {"--label_column_name=topics", "--optim=sgd"}},
    {"classify", "bert", .flags = {"--label_column_name=score", "--bf16=false"}, .compute = "f32"},
    {"ner", "bert", .only = V5E, .flags = {"--packing=false", "--label_smoothing_factor=0.1"}},
    {"mlm", "xlm-roberta", .usual = V2 | OLD_V5E,
     .flags = {"--shard_optimizer", "--gradient_checkpointing"}, .shows = "reduce_scatter"},
    {"classify", "bert", .only = V2 | H100,
     .flags = {"--optim=sgd", "--head_optim=adamw", "--freeze=embeddings"}},
    {"ner", "bert", .only = H100, .flags = {"--fp16"}, .compute = "f16"},
    {"seq2seq", "t5", .usual = V3 | V5E | OLD_V2,
     .flags = {"--predict_with_generate", "--num_beams=4", "--optim=adafactor"}},
    {"seq2seq", "flan-t5", .usual = V3 | V5E,
     .flags = {"--predict_with_generate", "--num_beams=1"}},
};
const size_t ROW_COUNT = COUNT_OF(ROWS);

Bytes row_name(const ProgramRow *row) {
    Bytes name = {0};
    bytes_printf(&name, "%s %s", row->task, row->family);
    for (const char *const *flag = row->flags; *flag; flag++) {
        bytes_printf(&name, " %s", *flag);
    }
    return name;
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
        0.1;
    return run;
}
