/* What stands before each column's texts. */
#include "base/strings.h"
#include "task/embed/embed.h"

static const json_t *model_setting(const Embed *embed, const char *key) {
    const Model *model = embed->task.setup.model;
    return model ? json_object_get(model->sentence.settings, key) : NULL;
}

bool embed_gather_prompts(Embed *embed, Error *error) {
    const Options *options = embed->task.setup.options;
    json_t *given = json_loads(options->prompts ? options->prompts : "{}", 0, NULL);
    embed->prompts = json_object();
    json_object_update(embed->prompts, (json_t *)model_setting(embed, "prompts"));
    if (json_object_update_new(embed->prompts, given) != 0) {
        return FAIL_MEMORY(error);
    }
    const char *name = NULL;
    json_t *prompt = NULL;
    json_object_foreach (embed->prompts, name, prompt) {
        if (!json_is_string(prompt) && !json_is_null(prompt)) {
            return FAIL_INPUT(error,
                              "the prompt \"%.100s\" is no text; set it as in --prompts "
                              "'{\"query\": \"query: \"}'",
                              name);
        }
    }
    return true;
}

static const char *prompt_named(const Embed *embed, const char *name) {
    return name ? json_string_value(json_object_get(embed->prompts, name)) : NULL;
}

/* The first that is not empty, or NULL. Newer models list an empty query and document. */
static const char *first_prompt(const Embed *embed, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *prompt = prompt_named(embed, names[i]);
        if (prompt && *prompt) {
            return prompt;
        }
    }
    return NULL;
}

static void list_names(const Embed *embed, Bytes *names) {
    const char *name = NULL;
    json_t *prompt = NULL;
    json_object_foreach (embed->prompts, name, prompt) {
        if (json_string_length(prompt) > 0) {
            bytes_printf(names, "%s%.100s", names->size ? ", " : "", name);
        }
    }
}

/* As sentence-transformers counts them: the prompt alone, without a special token at its end. */
static bool measure(const Embed *embed, Prompt *prompt, Error *error) {
    const TaskSetup *setup = &embed->task.setup;
    if (!*prompt->text || !setup->model || !setup->model->sentence.skips_prompt) {
        return true;
    }
    json_t *text = json_checked(json_string(prompt->text), error);
    Framed framed = {0};
    bool ok = text && framed_from_text(&framed, text, NULL, setup, error);
    prompt->pooling_start =
        framed_example(&framed).length - (tokenizer_frame(setup->tokenizer).after_count > 0);
    bytes_free(&framed.tokens);
    json_decref(text);
    return ok;
}

static const char *choose(const Embed *embed, Split split, size_t role) {
    static const char *const QUERY[] = {"query"};
    static const char *const DOCUMENT[] = {"document", "passage", "corpus"};
    const Task *task = &embed->task;
    const char *asked = split == SPLIT_PREDICT && role == EMBED_TEXT
                            ? prompt_named(embed, task->setup.options->prompt_name)
                            : NULL;
    const char *own = prompt_named(embed, columns_name(task->columns, EMBED_ROLES[role].key, 0));
    if (asked || (own && *own)) {
        return asked ? asked : own;
    }
    if (role == EMBED_NEGATIVES) {
        return embed->prompt_of[split][EMBED_PAIR].text;
    }
    bool is_search = columns_count(task->columns, EMBED_ROLES[EMBED_PAIR].key) > 0 &&
                     columns_count(task->columns, EMBED_ROLES[EMBED_SCORE].key) == 0;
    const char *usual = !is_search           ? NULL
                        : role == EMBED_TEXT ? first_prompt(embed, QUERY, COUNT_OF(QUERY))
                                             : first_prompt(embed, DOCUMENT, COUNT_OF(DOCUMENT));
    const char *fallback =
        prompt_named(embed, json_string_value(model_setting(embed, "default_prompt_name")));
    return usual ? usual : fallback ? fallback : "";
}

bool embed_choose_prompts(Embed *embed, Split split, Error *error) {
    const Task *task = &embed->task;
    const char *asked = task->setup.options->prompt_name;
    Bytes known = {0};
    Bytes used = {0};
    list_names(embed, &known);
    bool ok = !asked || json_object_get(embed->prompts, asked) ||
              FAIL_INPUT(
                  error,
                  "--prompt_name %.100s is none of the model's prompts (%s); add it with --prompts",
                  asked, known.size ? bytes_text(&known) : "it has none");
    for (size_t role = 0; ok && role < EMBED_SCORE; role++) {
        Prompt *prompt = &embed->prompt_of[split][role];
        *prompt = (Prompt){choose(embed, split, role), 0};
        const char *column = columns_name(task->columns, EMBED_ROLES[role].key, 0);
        if (column && *prompt->text) {
            bytes_printf(&used, "%s\"%.100s\" before \"%.100s\"", used.size ? ", " : "",
                         prompt->text, column);
        }
        ok = measure(embed, prompt, error);
    }
    const char *file = rows_at(&task->rows[split], 0)->file->path;
    if (ok && used.size > 0) {
        event_note(task->setup.listener, "%s: putting the prompt %s", file, bytes_text(&used));
    } else if (ok && known.size > 0) {
        event_note(task->setup.listener, "%s: using none of the prompts (%s); to use one, %s", file,
                   bytes_text(&known),
                   split == SPLIT_PREDICT ? "add --prompt_name"
                                          : "give it a column's name in --prompts");
    }
    bytes_free(&known);
    bytes_free(&used);
    return ok;
}
