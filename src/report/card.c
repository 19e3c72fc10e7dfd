#include "report/card.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "report/event_values.h"
#include "report/markup.h"

enum { MOST_LABELS = 100 };

/* Within double quotes, such a name needs no escapes in YAML. */
static bool is_hub_word(const char *name) {
    static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                  "-_./";
    return name && *name && !name[strspn(name, ALLOWED)];
}

static bool needs_packtrain(const json_t *state) {
    return json_is_true(json_object_get(state, "needs_packtrain"));
}

static void write_front_matter(const json_t *state, Bytes *out) {
    bytes_printf(out, "---\nlibrary_name: %s\npipeline_tag: %s\n",
                 needs_packtrain(state)               ? "packtrain"
                 : value_text(state, "library")       ? value_text(state, "library")
                 : value_text(state, "adapted_class") ? "peft"
                                                      : "transformers",
                 value_text(state, "pipeline_tag"));
    if (is_hub_word(value_text(state, "base_model"))) {
        bytes_printf(out, "base_model: \"%s\"\n", value_text(state, "base_model"));
    }
    bytes_printf(out, "tags:\n- packtrain\n");
    json_t *results = json_object_get(state, "results");
    const char *heading = "metrics:\n";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (results, key, value) {
        const char *name = values_score_name(results, key, "eval");
        if (is_hub_word(name) && !string_equal(name, "loss") && !string_equal(name, "gen_len")) {
            bytes_printf(out, "%s- \"%s\"\n", heading, name);
            heading = "";
        }
    }
    bytes_printf(out, "---\n\n");
}

static void write_summary(const json_t *state, Bytes *out) {
    Bytes name = {0};
    values_folder_name(&name, state);
    bytes_printf(out, "# ");
    markup_markdown(out, bytes_text(&name));
    bytes_free(&name);
    bytes_printf(out, "\n\n%s, trained with packtrain from ", value_text(state, "task_title"));
    const char *base = value_text(state, "base_model");
    const char *model = value_text(json_object_get(state, "flags"), "model_name_or_path");
    if (is_hub_word(base)) {
        bytes_printf(out, "[");
        markup_markdown(out, base);
        bytes_printf(out, "](https://huggingface.co/%s)", base);
    } else {
        bytes_printf(out, "%s", model ? "the model in " : "scratch");
        markup_markdown(out, model);
    }
    bytes_printf(out, ".\n");
    double step = value_number(state, "step");
    if (step < value_number(state, "steps")) {
        bytes_printf(out, "Training stopped after update %s of %s.\n", figure_count(step).text,
                     figure_count(value_number(state, "steps")).text);
    }
}

static void write_scores(const json_t *state, const char *split, const char *title, Bytes *out) {
    json_t *results = json_object_get(state, "results");
    bool is_first = true;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (results, key, value) {
        const char *name = values_score_name(results, key, split);
        if (!name) {
            continue;
        }
        if (is_first) {
            bytes_printf(out, "\n## %s scores\n\n| Score | Value |\n|---|--:|\n", title);
            is_first = false;
        }
        bytes_printf(out, "| ");
        markup_markdown(out, name);
        bytes_printf(out, " | %s |\n", figure_of(value_number(results, key)).text);
    }
}

static void write_label_scores(const json_t *state, Bytes *out) {
    const json_t *findings = json_object_get(state, "findings");
    const json_t *labels = json_object_get(findings, "labels");
    /* Until the closing evaluation, the findings may be those of another model than the saved. */
    if (json_array_size(labels) == 0 || json_array_size(labels) > MOST_LABELS ||
        !json_object_get(json_object_get(state, "results"), "eval_samples")) {
        return;
    }
    bytes_printf(out,
                 "\n## %s scores per label\n\n| Label | Precision | Recall | F1 | Support |\n"
                 "|---|--:|--:|--:|--:|\n",
                 string_equal(value_text(findings, "split"), "predict") ? "Test" : "Validation");
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const json_t *row = json_array_get(labels, i);
        bytes_printf(out, "| ");
        markup_markdown(out, value_text(row, "label"));
        bytes_printf(
            out, " | %s | %s | %s | %s |\n", figure_of(value_number(row, "precision")).text,
            figure_of(value_number(row, "recall")).text, figure_of(value_number(row, "f1")).text,
            figure_count(value_number(row, "support")).text);
    }
}

static void write_labels(const json_t *state, Bytes *out) {
    const json_t *labels = json_object_get(state, "labels");
    size_t count = json_array_size(labels);
    if (count == 0 ||
        (count == 1 && string_equal(value_text(state, "problem_type"), "regression"))) {
        return;
    }
    bytes_printf(out, "\n## Labels\n\nIn the order of the model's outputs: ");
    for (size_t i = 0; i < smaller(count, MOST_LABELS); i++) {
        bytes_printf(out, "%s", i > 0 ? ", " : "");
        markup_markdown(out, json_string_value(json_array_get(labels, i)));
    }
    if (count > MOST_LABELS) {
        bytes_printf(out, ", and %zu more in config.json", count - MOST_LABELS);
    }
    bytes_printf(out, "\n");
}

/* A JSON string is also one of Python, and has no line end that could close the fence. */
static void write_python_string(const char *text, Bytes *out) {
    json_t *string = json_string(text ? text : "");
    char *literal = json_dumps(string, JSON_ENCODE_ANY);
    bytes_printf(out, "%s", literal ? literal : "\"...\""); /* a path need not be UTF-8 */
    free(literal);
    json_decref(string);
}

static void write_generation(const char *prefix, Bytes *out) {
    bytes_printf(out, "tokenizer = AutoTokenizer.from_pretrained(name)\n"
                      "model = AutoModelForSeq2SeqLM.from_pretrained(name)\nprefix = ");
    write_python_string(prefix, out);
    bytes_printf(out, "\ninputs = tokenizer(prefix + \"Your text.\", return_tensors=\"pt\")\n"
                      "output = model.generate(**inputs)\n"
                      "print(tokenizer.decode(output[0], skip_special_tokens=True))\n");
}

static void write_pipeline(const json_t *state, Bytes *out) {
    const char *argument = value_text(state, "pipeline_argument");
    const char *input = value_text(state, "pipeline_input");
    bytes_printf(out, "model = pipeline(\"%s\", model=name%s%s)\nprint(model(%s))\n",
                 value_text(state, "pipeline_tag"), argument ? ", " : "", argument ? argument : "",
                 input ? input : "\"Your text.\"");
}

static void write_python(const json_t *state, Bytes *out) {
    const char *prefix = value_text(state, "generation_prefix");
    const char *use = value_text(state, "python_use");
    bytes_printf(out, "```python\n%s\n\nname = ",
                 use      ? value_text(state, "python_import")
                 : prefix ? "from transformers import AutoModelForSeq2SeqLM, AutoTokenizer"
                          : "from transformers import pipeline");
    write_python_string(value_text(state, "output_dir"), out);
    bytes_printf(out, "  # this folder, or its name on the hub\n");
    if (use) {
        bytes_printf(out, "%s", use);
    } else if (prefix) {
        write_generation(prefix, out);
    } else {
        write_pipeline(state, out);
    }
    bytes_printf(out, "```\n\nOr, for");
}

static void write_adapter(const json_t *state, Bytes *out) {
    const char *class = value_text(state, "adapted_class");
    bytes_printf(out,
                 "This is a LoRA adapter, which needs its base model.\n\n```python\n"
                 "from peft import PeftModel\nfrom transformers import AutoConfig, AutoTokenizer, "
                 "%s\n\nname = ",
                 class);
    write_python_string(value_text(state, "output_dir"), out);
    bytes_printf(out, "  # this folder\nbase = ");
    write_python_string(value_text(state, "adapted_model"), out);
    bytes_printf(out,
                 "\nconfig = AutoConfig.from_pretrained(name + \"/packtrain_config.json\")\n"
                 "model = %s.from_pretrained(base, config=config, ignore_mismatched_sizes=True)\n"
                 "model = PeftModel.from_pretrained(model, name)\n"
                 "tokenizer = AutoTokenizer.from_pretrained(name)\n```\n\nOr, for",
                 class);
}

static void write_usage(const json_t *state, Bytes *out) {
    bytes_printf(out, "\n## Use\n\n");
    if (needs_packtrain(state)) {
        bytes_printf(out,
                     "Transformers cannot compute this model's head, and refuses to load it. For");
    } else if (value_text(state, "adapted_class") && !value_text(state, "library")) {
        write_adapter(state, out);
    } else {
        write_python(state, out);
    }
    bytes_printf(out, " a file of examples:\n\n```bash\npacktrain predict --model_name_or_path ");
    markup_shell(out, value_text(state, "output_dir"));
    bytes_printf(out, " --test_file FILE --output_dir predictions\n```\n");
}

static void write_count(const char *name, double count, Bytes *out) {
    if (count > 0) {
        bytes_printf(out, "| %s | %s |\n", name, figure_count(count).text);
    }
}

static void write_training(const json_t *state, Bytes *out) {
    const json_t *samples = json_object_get(state, "samples");
    bytes_printf(out, "\n## Training\n\n| Of the run | Count |\n|---|--:|\n");
    write_count("Training examples", value_number(samples, "train"), out);
    write_count("Validation examples", value_number(samples, "eval"), out);
    write_count("Test examples", value_number(samples, "predict"), out);
    write_count("Examples in an update", value_number(state, "global_batch"), out);
    write_count("Updates", value_number(state, "step"), out);
    write_count("Best update", value_number(state, "best_step"), out);
    bytes_printf(out,
                 "\nIt ran on %s x %s in %s, with packtrain " PACKTRAIN_VERSION ":\n\n```bash\n",
                 figure_count(value_number(state, "devices")).text, value_text(state, "platform"),
                 value_text(state, "compute"));
    values_command(out, state);
    bytes_printf(out, "\n```\n");
    if (values_use_memory(state)) {
        bytes_printf(out, "\nThe data was passed from Python; the file names stand for it.\n");
    }
}

void card_write(json_t *state, Bytes *out) {
    write_front_matter(state, out);
    write_summary(state, out);
    write_scores(state, "eval", "Validation", out);
    write_scores(state, "predict", "Test", out);
    write_label_scores(state, out);
    write_labels(state, out);
    write_usage(state, out);
    write_training(state, out);
}
