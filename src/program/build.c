#include "program/build.h"

#include "data/batch/batch.h"
#include "graph/stablehlo.h"
#include "program/joint_loss.h"
#include "program/loss_scale.h"

#define ACCUMULATE_SIGNATURE                                                                       \
    {ACCESS_READ,                                                                                  \
     ACCESS_NONE,                                                                                  \
     ACCESS_REPLACE,                                                                               \
     [STATE_SCALE] = ACCESS_READ,                                                                  \
     [STATE_UNAVERAGED] = ACCESS_READ,                                                             \
     [STATE_JOINT] = ACCESS_READ},                                                                 \
        .takes_batch = true, .takes_settings = true
#define EMBED_SIGNATURE                                                                            \
    {ACCESS_READ, [STATE_UNAVERAGED] = ACCESS_READ, [STATE_JOINT] = ACCESS_REPLACE},               \
        .takes_batch = true, .takes_settings = true
#define EVALUATE_SIGNATURE {ACCESS_READ}, .takes_batch = true, .answer_count = 2
#define ENCODE_SIGNATURE {ACCESS_READ, [STATE_SOURCES] = ACCESS_REPLACE}, .takes_integers = true
#define DECODE_SIGNATURE                                                                           \
    {ACCESS_READ, [STATE_SOURCES] = ACCESS_READ, ACCESS_REPLACE}, .answer_count = 3,               \
                                                                  .takes_integers = true

const Signature SIGNATURES[PROGRAM_COUNT] = {
    [PROGRAM_LONG_ACCUMULATE] = {"long accumulate", ACCUMULATE_SIGNATURE, .layout = LAYOUT_LONG},
    [PROGRAM_ACCUMULATE] = {"accumulate", ACCUMULATE_SIGNATURE},
    [PROGRAM_UPDATE] =
        {"update",
         {ACCESS_REPLACE, ACCESS_REPLACE,
          ACCESS_REPLACE, [STATE_SCALE] = ACCESS_REPLACE, [STATE_UNAVERAGED] = ACCESS_REPLACE},
         .takes_settings = true,
         .answer_count = 3},
    [PROGRAM_STEP] =
        {"step",
         {ACCESS_REPLACE,
          ACCESS_REPLACE, [STATE_SCALE] = ACCESS_REPLACE, [STATE_UNAVERAGED] = ACCESS_REPLACE},
         .takes_batch = true,
         .takes_settings = true,
         .takes_update = true,
         .answer_count = 3},
    [PROGRAM_LONG_EMBED] = {"long embedding", EMBED_SIGNATURE, .layout = LAYOUT_LONG},
    [PROGRAM_EMBED] = {"embedding", EMBED_SIGNATURE},
    [PROGRAM_COMPARE] = {"compare", {[STATE_JOINT] = ACCESS_REPLACE}, .takes_update = true},
    [PROGRAM_LONG_EVALUATE] = {"long evaluate", EVALUATE_SIGNATURE, .layout = LAYOUT_LONG},
    [PROGRAM_EVALUATE] = {"evaluate", EVALUATE_SIGNATURE},
    [PROGRAM_LONG_ENCODE] = {"long encode", ENCODE_SIGNATURE, .layout = LAYOUT_LONG},
    [PROGRAM_ENCODE] = {"encode", ENCODE_SIGNATURE},
    [PROGRAM_LONG_DECODE] = {"long decode", DECODE_SIGNATURE, .layout = LAYOUT_LONG},
    [PROGRAM_DECODE] = {"decode", DECODE_SIGNATURE},
};

bool program_trains(ProgramKind kind) {
    return SIGNATURES[kind].takes_settings || SIGNATURES[kind].takes_update;
}

ProgramKind program_in_layout(ProgramKind usual, LayoutKind layout) {
    return layout == LAYOUT_LONG ? usual - 1 : usual;
}

ProgramKind program_usual(ProgramKind kind) {
    return SIGNATURES[kind].layout == LAYOUT_LONG ? kind + 1 : kind;
}

static Layout layout_of(const ProgramSpec *spec, ProgramKind kind) {
    return kind == PROGRAM_EVALUATE ? spec->evaluation : spec->training;
}

size_t program_devices(const ProgramSpec *spec, ProgramKind kind) {
    if (SIGNATURES[kind].access[STATE_JOINT] == ACCESS_REPLACE && !spec->objective.joint_loss) {
        return 0;
    }
    Layouts own = SIGNATURES[kind].layout == LAYOUT_LONG
                      ? spec->outliers
                      : (Layouts){spec->training, spec->evaluation, spec->generation, false};
    return SIGNATURES[kind].takes_integers ? own.generation.devices
           : program_trains(kind)          ? own.training.devices
                                           : own.evaluation.devices;
}

Shape batch_float_shape(Layout layout) {
    return (Shape){DTYPE_F32, DIMS((int64_t)batch_float_count(layout))};
}

Shape batch_integer_shape(Layout layout) {
    return (Shape){DTYPE_I32, DIMS((int64_t)batch_offset(layout, BATCH_END))};
}

Shape program_update_shape(const ProgramSpec *spec) {
    return (Shape){DTYPE_F32, DIMS((int64_t)groups_float_count(spec->update))};
}

Shape program_integer_shape(const ProgramSpec *spec, ProgramKind kind) {
    GenerationLayout layout = spec_in_layouts(spec, SIGNATURES[kind].layout).generation;
    size_t count = program_usual(kind) == PROGRAM_ENCODE ? encode_offset(layout, ENCODE_END)
                                                         : decode_offset(layout, DECODE_END);
    return (Shape){DTYPE_I32, DIMS((int64_t)count)};
}

typedef struct {
    const ProgramSpec *spec;
    Graph *graph;
    Layout layout;
    size_t count; /* of parameters */
    Tensor *given[STATE_GROUP_COUNT];
    Tensor *replaced[STATE_GROUP_COUNT]; /* they start as the given ones */
    Tensor *weights;                     /* those that the model computes with */
    Tensor *sums;                        /* as in STATE_SUMS, but within this program */
    Tensor integers, floats;             /* the batch */
    Tensor settings[STEP_SETTING_COUNT];
    Tensor update;
    Tensor answers[MAX_ANSWERS];
} Builder;

static bool declare_arguments(Builder *builder, ProgramKind kind, Error *error) {
    const Signature *signature = &SIGNATURES[kind];
    Graph *graph = builder->graph;
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        size_t count = state_count(builder->spec, group);
        builder->given[group] = graph_tensors(graph, count);
        builder->replaced[group] = builder->given[group] ? graph_tensors(graph, count) : NULL;
        for (size_t i = 0;
             builder->replaced[group] && signature->access[group] != ACCESS_NONE && i < count;
             i++) {
            builder->replaced[group][i] = builder->given[group][i] =
                graph_input(graph, state_shape(builder->spec, group, i));
        }
    }
    builder->weights = graph_tensors(graph, builder->count);
    for (size_t i = 0; builder->weights && i < builder->count; i++) {
        Tensor *group =
            builder
                ->given[program_trains(kind) ? state_of_training(builder->spec, i) : STATE_WEIGHTS];
        builder->weights[i] = group ? group[i] : NULL;
    }
    builder->sums = graph_tensors(graph, builder->count + 1);
    if (signature->takes_batch) {
        builder->integers = graph_input(graph, batch_integer_shape(builder->layout));
        builder->floats = graph_input(graph, batch_float_shape(builder->layout));
    }
    if (signature->takes_integers) {
        builder->integers = graph_input(graph, program_integer_shape(builder->spec, kind));
    }
    if (signature->takes_settings) {
        Tensor all = graph_input(graph, (Shape){DTYPE_F32, DIMS(STEP_SETTING_COUNT)});
        for (int i = 0; i < STEP_SETTING_COUNT; i++) {
            builder->settings[i] = tensor_reshape(tensor_slice(all, 0, i, i + 1), NO_DIMS);
        }
    }
    if (signature->takes_update && builder->spec->objective.joint_loss) {
        builder->update = graph_input(graph, program_update_shape(builder->spec));
    }
    return graph_check(graph, error);
}

static Tensor batch_part(const Builder *builder, BatchPart part) {
    Layout layout = builder->layout;
    Tensor values = tensor_slice(builder->integers, 0, (int64_t)batch_offset(layout, part),
                                 (int64_t)batch_offset(layout, part + 1));
    size_t length = part < BATCH_TARGET_SLOTS ? layout.length : layout.target_length;
    return part == BATCH_TARGET_SLOTS || part == BATCH_LABELS
               ? values
               : tensor_reshape(values, DIMS((int64_t)layout.rows, (int64_t)length));
}

static ModelInputs batch_inputs(const Builder *builder) {
    ModelInputs inputs = {0};
    inputs.tokens = batch_part(builder, BATCH_TOKENS);
    inputs.types = batch_part(builder, BATCH_TYPES);
    inputs.rows.segments = batch_part(builder, BATCH_SEGMENTS);
    inputs.rows.positions = batch_part(builder, BATCH_POSITIONS);
    inputs.rows.keys = tensor_convert(batch_part(builder, BATCH_KEYS), DTYPE_U32);
    inputs.targets = batch_part(builder, BATCH_TARGET_SLOTS);
    if (builder->layout.target_length > 0) {
        inputs.decoder_tokens = batch_part(builder, BATCH_DECODER_TOKENS);
        inputs.decoder_rows.segments = batch_part(builder, BATCH_DECODER_SEGMENTS);
        inputs.decoder_rows.positions = batch_part(builder, BATCH_DECODER_POSITIONS);
        inputs.decoder_rows.keys =
            tensor_convert(batch_part(builder, BATCH_DECODER_KEYS), DTYPE_U32);
    }
    return inputs;
}

static Scope model_scope(const Builder *builder, bool training) {
    Tensor key =
        training ? tensor_convert(tensor_convert(builder->settings[SETTING_UPDATE_KEY], DTYPE_I32),
                                  DTYPE_U32)
                 : NULL;
    return (Scope){.graph = builder->graph,
                   .compute = builder->spec->compute,
                   .training = training,
                   .update_key = key,
                   .recomputes = training && builder->spec->recomputes,
                   .weights = builder->weights};
}

/* Runs the body. */
static HeadInputs head_inputs(const Builder *builder, bool training) {
    int64_t targets = (int64_t)builder->layout.targets;
    int64_t width = (int64_t)builder->layout.value_width;
    HeadInputs head = {.scope = model_scope(builder, training)};
    head.states = model_states(builder->spec->model, head.scope, batch_inputs(builder));
    head.truth.labels = batch_part(builder, BATCH_LABELS);
    if (width > 0) {
        head.truth.values = tensor_reshape(
            tensor_slice(builder->floats, 0, targets, targets * (1 + width)), DIMS(targets, width));
    }
    head.weights = tensor_slice(builder->floats, 0, 0, targets);
    return head;
}

/* A program that is given the update has all of it in its one micro-step. */
static Tensor joint_part(Builder *builder, HeadInputs head) {
    const ProgramSpec *spec = builder->spec;
    Tensor *joint = builder->replaced[STATE_JOINT];
    Tensor vectors = joint_vectors(spec, head);
    if (builder->update) {
        joint[JOINT_TABLE] =
            graph_zeros(builder->graph, state_shape(spec, STATE_JOINT, JOINT_TABLE));
        joint_store(joint, vectors, head.truth.labels);
        joint_compare(spec, joint, builder->update);
    }
    return joint_surrogate(joint, vectors, head.truth.labels);
}

/* This device's and micro-step's share of the update's mean loss, and its gradients. */
static void differentiate(Builder *builder) {
    const ProgramSpec *spec = builder->spec;
    Tensor *sources = graph_tensors(builder->graph, builder->count);
    if (!sources) {
        return;
    }
    for (size_t i = 0; i < builder->count; i++) {
        /* Nothing depends on a new scalar, so its gradient is a zero, as a placeholder. */
        sources[i] = spec_is_frozen(spec, i) ? graph_constant(builder->graph, DTYPE_F32, 0)
                                             : builder->weights[i];
    }
    Tensor share = builder->settings[SETTING_LOSS_SCALE];
    Tensor scale =
        state_count(spec, STATE_SCALE) > 0 ? loss_scale(builder->given[STATE_SCALE]) : NULL;
    HeadInputs head = head_inputs(builder, true);
    Tensor scaled = NULL;
    Tensor loss = NULL;
    if (spec->objective.joint_loss) {
        scaled = joint_part(builder, head);
        scaled = scale ? tensor_multiply(scaled, scale) : scaled;
        loss = tensor_multiply(builder->replaced[STATE_JOINT][JOINT_LOSS],
                               tensor_multiply(tensor_sum_all(head.weights), share));
    } else {
        scaled = head_loss(spec, head, scale ? tensor_multiply(share, scale) : share, sources,
                           builder->count);
        loss = scale ? tensor_divide(scaled, scale) : scaled;
    }
    tensor_gradients(scaled, sources, builder->count, builder->sums);
    for (size_t i = 0; i < builder->count; i++) {
        builder->sums[i] = update_shard_gradient(spec, i, builder->sums[i]);
    }
    builder->sums[builder->count] = loss;
}

static void update(Builder *builder) {
    builder->answers[ANSWER_LOSS] = tensor_sum_replicas(builder->sums[builder->count]);
    builder->answers[ANSWER_REQUESTS] = tensor_sum_replicas(builder->settings[SETTING_REQUESTS]);
    builder->answers[ANSWER_NORM] =
        update_weights(builder->spec, builder->replaced, builder->sums, builder->settings);
}

static void build_accumulate(Builder *builder) {
    differentiate(builder);
    for (size_t i = 0; i <= builder->count; i++) {
        builder->replaced[STATE_SUMS][i] =
            tensor_add(builder->given[STATE_SUMS][i], builder->sums[i]);
    }
}

/* XLA's GPU compiler can merge results that are equal constants, and with them the arguments whose
 * memory they take over. So there each sum is cleared by a choice that it cannot foresee. */
static Tensor cleared(const Builder *builder, Tensor sum) {
    Tensor requests = builder->settings[SETTING_REQUESTS];
    Tensor zeros = graph_zeros(builder->graph, tensor_shape(sum));
    return builder->spec->is_for_cpu
               ? zeros
               : tensor_select(tensor_compare(requests, LESS, tensor_scalar(requests, 0)), sum,
                               zeros);
}

static void build_update(Builder *builder) {
    for (size_t i = 0; i <= builder->count; i++) {
        builder->sums[i] = builder->given[STATE_SUMS][i];
        builder->replaced[STATE_SUMS][i] = cleared(builder, builder->sums[i]);
    }
    update(builder);
}

static void build_step(Builder *builder) {
    differentiate(builder);
    update(builder);
}

static void build_embed(Builder *builder) {
    HeadInputs head = head_inputs(builder, true);
    joint_store(builder->replaced[STATE_JOINT], joint_vectors(builder->spec, head),
                head.truth.labels);
}

static void build_compare(Builder *builder) {
    joint_compare(builder->spec, builder->replaced[STATE_JOINT], builder->update);
}

static void build_evaluate(Builder *builder) {
    Objective objective = head_objective(builder->spec, head_inputs(builder, false));
    builder->answers[ANSWER_LOSSES] = tensor_gather_replicas(objective.losses, 0);
    builder->answers[ANSWER_OUTPUTS] = tensor_gather_replicas(objective.outputs, 0);
}

static void build_encode(Builder *builder) {
    const ProgramSpec *spec = builder->spec;
    generation_encode(spec->model, model_scope(builder, false), spec->generation, builder->integers,
                      builder->replaced[STATE_SOURCES]);
}

static void build_decode(Builder *builder) {
    const ProgramSpec *spec = builder->spec;
    Offered offered = generation_decode(spec->model, model_scope(builder, false), spec->generation,
                                        builder->integers, builder->given[STATE_SOURCES],
                                        builder->replaced[STATE_PAST]);
    builder->answers[ANSWER_TOKENS] = tensor_gather_replicas(offered.tokens, 0);
    builder->answers[ANSWER_SCORES] = tensor_gather_replicas(offered.scores, 0);
    builder->answers[ANSWER_PRIORITIES] = tensor_gather_replicas(offered.priorities, 0);
}

static bool declare_results(const Builder *builder, const Signature *signature, Error *error) {
    if (!graph_check(builder->graph, error)) {
        return false;
    }
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        for (size_t i = 0;
             signature->access[group] == ACCESS_REPLACE && i < state_count(builder->spec, group);
             i++) {
            graph_output_in_place(builder->replaced[group][i], builder->given[group][i]);
        }
    }
    for (size_t i = 0; i < signature->answer_count; i++) {
        graph_output(builder->answers[i]);
    }
    return true;
}

static bool build_usual(const ProgramSpec *spec, ProgramKind kind, ProgramSource *source,
                        Error *error) {
    static void (*const BUILD[PROGRAM_COUNT])(Builder *) = {[PROGRAM_ACCUMULATE] = build_accumulate,
                                                            [PROGRAM_UPDATE] = build_update,
                                                            [PROGRAM_STEP] = build_step,
                                                            [PROGRAM_EMBED] = build_embed,
                                                            [PROGRAM_COMPARE] = build_compare,
                                                            [PROGRAM_EVALUATE] = build_evaluate,
                                                            [PROGRAM_ENCODE] = build_encode,
                                                            [PROGRAM_DECODE] = build_decode};
    *source = (ProgramSource){0};
    Builder builder = {.spec = spec,
                       .layout = layout_of(spec, kind),
                       .count = parameters_count(spec_parameters(spec))};
    builder.graph = graph_new((int)program_devices(spec, kind), error);
    bool ok = builder.graph && declare_arguments(&builder, kind, error);
    if (ok) {
        graph_aim_at_cpu(builder.graph, spec->is_for_cpu);
        graph_use_kernels(builder.graph, spec->kernels);
        BUILD[kind](&builder);
        ok = declare_results(&builder, &SIGNATURES[kind], error) &&
             stablehlo_emit(builder.graph, &source->text, error);
        source->argument_count = graph_input_count(builder.graph);
        source->result_count = graph_output_count(builder.graph);
    }
    graph_free(builder.graph);
    return ok;
}

bool build_program(const ProgramSpec *spec, ProgramKind kind, ProgramSource *source, Error *error) {
    ProgramSpec own = spec_in_layouts(spec, SIGNATURES[kind].layout);
    return build_usual(&own, program_usual(kind), source, error);
}
