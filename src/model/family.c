#include "model/family.h"

#include <stdio.h>

#include "base/strings.h"

static const Family *const FAMILIES[] = {
#define FAMILY(name) &(name),
#include "model/families.def"
#undef FAMILY
};

const Family *family_named(const char *model_type, Error *error) {
    Bytes known = {0};
    const Family *found = NULL;
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        bytes_printf(&known, "%s%s", i ? ", " : "", FAMILIES[i]->model_type);
        found =
            model_type && string_equal(model_type, FAMILIES[i]->model_type) ? FAMILIES[i] : found;
    }
    if (!model_type) {
        error_set(error, ERROR_INPUT, "there is no model_type; add one of: %s", bytes_text(&known));
    } else if (!found) {
        error_set(error, ERROR_INPUT, "models of type \"%s\" are not supported; use one of: %s",
                  model_type, bytes_text(&known));
    }
    bytes_free(&known);
    return found;
}

const Family *family_with_head(HeadKind head) {
    size_t i = 0;
    while (i + 1 < COUNT_OF(FAMILIES) && !FAMILIES[i]->heads[head]) {
        i++;
    }
    return FAMILIES[i];
}

const char *head_class_suffix(HeadKind head) {
    static const char *const SUFFIXES[HEAD_KINDS] = {
        [HEAD_TOKEN] = "ForTokenClassification",
        [HEAD_SEQUENCE] = "ForSequenceClassification",
        [HEAD_MASKED] = "ForMaskedLM",
        [HEAD_SEQ2SEQ] = "ForConditionalGeneration",
        [HEAD_NEXT_TOKEN] = "ForCausalLM",
        [HEAD_SPAN] = "ForQuestionAnswering",
        [HEAD_EMBEDDING] = "Model",
    };
    return SUFFIXES[head];
}

ClassName family_class_name(const Family *family, HeadKind head) {
    const char *irregular = family->irregular_classes[head];
    ClassName name;
    snprintf(name.text, sizeof name.text, "%s%s", irregular ? irregular : family->class_prefix,
             irregular ? "" : head_class_suffix(head));
    return name;
}

Tensor family_vectors(Scope model, const ModelConfig *config, States states, int64_t labels) {
    (void)model, (void)config, (void)labels;
    return tensor_convert(states.values, DTYPE_F32);
}

Tensor family_attend(ModelInputs inputs, Scope module, int layer, Attention attention) {
    AttentionHook other = inputs.hook;
    return other.attend ? other.attend(other.context, module, layer, attention)
                        : layer_attention(module, attention, inputs.rows);
}
