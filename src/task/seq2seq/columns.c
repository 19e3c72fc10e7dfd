#include "task/seq2seq/columns.h"

#include <string.h>

#include "base/strings.h"
#include "data/read/column_names.h"

/* The surest first. An abstract is an article's target, but a title's source. */
static const char *const SOURCE_NAMES[] = {
    "source",  "source_text", "src",  "input",   "input_text", "inputs", "text",     "document",
    "article", "dialogue",    "body", "content", "question",   "prompt", "abstract", NULL};
static const char *const TARGET_NAMES[] = {"target",   "target_text", "targets",    "tgt",
                                           "output",   "output_text", "summary",    "highlights",
                                           "tldr",     "reference",   "references", "translation",
                                           "answer",   "response",    "completion", "abstract",
                                           "headline", "title",       NULL};

typedef struct {
    const Seq2Seq *seq2seq;
    Record record;
    PairNames found; /* the record's own keys */
    bool is_guessed;
    bool is_by_place;
} Finding;

Record pair_columns_holder(PairColumns columns, const Record *record) {
    Record holder = *record;
    holder.fields = columns.is_nested ? record_field(record, "translation") : record->fields;
    return holder;
}

/* The key for `name`, unless the other side has it. */
static const char *free_key(const Finding *finding, const char *name) {
    const char *key = name ? record_key(&finding->record, name) : NULL;
    return key == finding->found.source || key == finding->found.target ? NULL : key;
}

static const char *language_key(const Finding *finding, const char *language) {
    const char *key = free_key(finding, language);
    if (key || !language) {
        return key;
    }
    char code[32]; /* "en" of "en_XX" */
    snprintf(code, sizeof code, "%.*s", (int)strcspn(language, "_"), language);
    return free_key(finding, code);
}

static const char *evident_key(const Finding *finding, const char *const *names) {
    const char *key = NULL;
    for (; !key && *names; names++) {
        key = free_key(finding, *names);
    }
    return key;
}

static bool is_id(const Finding *finding, const char *key, const json_t *value) {
    const char *named = finding->seq2seq->task.setup.options->id_column;
    const char *text = json_string_value(value);
    /* Row numbers under no name, as pandas writes them, come before two more columns. */
    json_t *fields = finding->record.fields;
    bool is_row_number = text && cell_is_number((Cell){text, strlen(text)}) &&
                         key == json_object_iter_key(json_object_iter(fields)) &&
                         json_object_size(fields) > 2;
    return column_role((Cell){key, strlen(key)}) == COLUMN_ID || is_row_number ||
           (named && key == record_key(&finding->record, named));
}

/* Of the columns that could hold a side and hold none yet, the one at `place`, or NULL. */
static const char *spare_text_key(const Finding *finding, size_t place) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (finding->record.fields, key, value) {
        bool is_text = json_is_string(json_is_array(value) ? json_array_get(value, 0) : value) ||
                       json_is_null(value);
        if (is_text && free_key(finding, key) && !is_id(finding, key, value) && place-- == 0) {
            return key;
        }
    }
    return NULL;
}

static void fill(Finding *finding, const char **side, const char *key) {
    finding->is_guessed |= !*side && key;
    *side = *side ? *side : key;
}

static void take_named(Finding *finding) {
    const Options *options = finding->seq2seq->task.setup.options;
    PairNames languages = finding->seq2seq->languages;
    PairNames *found = &finding->found;
    found->source = free_key(finding, options->text_column_name);
    found->target =
        options->summary_column ? record_key(&finding->record, options->summary_column) : NULL;
    if (!options->text_column_name) {
        found->source = language_key(finding, languages.source);
    }
    if (!options->summary_column) {
        found->target = language_key(finding, languages.target);
    }
}

/* What a flag names is never guessed, and neither is a translation's direction. */
static void guess(Finding *finding, bool is_nested, bool needs_target) {
    const Options *options = finding->seq2seq->task.setup.options;
    PairNames known = finding->seq2seq->known_columns;
    PairNames *found = &finding->found;
    bool has_language = found->source || found->target;
    bool source_is_open = !options->text_column_name && !(options->source_lang && has_language);
    bool target_is_open = !options->summary_column && !(options->target_lang && has_language);
    fill(finding, &found->source, source_is_open ? free_key(finding, known.source) : NULL);
    fill(finding, &found->target, target_is_open ? free_key(finding, known.target) : NULL);
    /* A test file like the training file, less its targets, has no others. */
    target_is_open &= needs_target || !known.target || !found->source;
    fill(finding, &found->source, source_is_open ? evident_key(finding, SOURCE_NAMES) : NULL);
    fill(finding, &found->target, target_is_open ? evident_key(finding, TARGET_NAMES) : NULL);

    size_t size = json_object_size(finding->record.fields);
    bool is_translation = is_nested || options->source_lang || options->target_lang;
    if (is_translation && size > 1 && (!has_language || spare_text_key(finding, 1))) {
        return;
    }
    finding->is_by_place = !found->source && !found->target && size > 1;
    target_is_open &= needs_target || finding->is_by_place || is_translation;
    fill(finding, &found->source, source_is_open ? spare_text_key(finding, 0) : NULL);
    fill(finding, &found->target, target_is_open ? spare_text_key(finding, 0) : NULL);
}

static bool fail_languages(const Finding *finding, Error *error) {
    const Record *translation = &finding->record;
    const Options *options = finding->seq2seq->task.setup.options;
    const char *lacking = finding->found.source ? options->target_lang : options->source_lang;
    Bytes keys = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (translation->fields, key, value) {
        bytes_printf(&keys, "%s%s", keys.size ? ", " : "", key);
    }
    if (lacking) {
        bytes_printf(&keys, ", and no %s%s", record_key(translation, lacking) ? "second " : "",
                     lacking);
    }
    error_set(error, ERROR_INPUT,
              "%s:%zu: \"translation\" has the languages %.1000s; say which of them to translate "
              "from and into with --source_lang and --target_lang",
              translation->path, translation->line, bytes_text(&keys));
    bytes_free(&keys);
    return false;
}

static bool fail_missing(const Finding *finding, Split split, Error *error) {
    const Options *options = finding->seq2seq->task.setup.options;
    const Record *record = &finding->record;
    if (json_object_size(record->fields) == 1 && split != SPLIT_PREDICT) {
        return FAIL_INPUT(
            error,
            "%s:%zu: there is just one text in a row; give a table or JSON Lines "
            "with sources and targets, or a target for each line in --%s_target_file; "
            "for files such as a.en and a.de, --source_lang and --target_lang do that",
            record->path, record->line, split == SPLIT_TRAIN ? "train" : "validation");
    }
    bool lacks_source = !finding->found.source;
    const char *column = lacks_source ? options->text_column_name : options->summary_column;
    const char *language = lacks_source ? options->source_lang : options->target_lang;
    const char *side = lacks_source ? "source" : "target";
    const char *name = column ? column : language;
    char flag[32];
    snprintf(flag, sizeof flag, "%s_%s", side, !column && language ? "lang" : "column");
    return column_fail(record, lacks_source ? "sources" : "targets", name ? name : side, flag,
                       error);
}

static bool looks_like_text(const char *name) {
    return name && (strchr(name, ' ') || strpbrk(name, ".!?"));
}

static void report(const Finding *finding, const Record *record) {
    Listener listener = finding->seq2seq->task.setup.listener;
    PairNames found = finding->found;
    if (finding->is_guessed && found.target) {
        event_note(listener, "%s: the sources are in \"%s\" and the targets in \"%s\"",
                   record->path, found.source, found.target);
    } else if (json_object_size(finding->record.fields) > 1 && !found.target) {
        event_note(listener, "%s: the sources are in \"%s\", and there are no targets",
                   record->path, found.source);
    }
    if (finding->is_by_place && (looks_like_text(found.source) || looks_like_text(found.target))) {
        event_warning(listener,
                      "%s: took \"%s\" for the name of a column; if it is a source, add a first "
                      "row with the names source and target",
                      record->path, found.source);
    }
}

static bool keep(Arena *strings, const char *name, const char **kept) {
    *kept = name ? arena_copy(strings, name, strlen(name)) : NULL;
    return *kept || !name;
}

bool pair_columns_find(Seq2Seq *seq2seq, Split split, const Record *record, PairColumns *columns,
                       Error *error) {
    const char *named = seq2seq->task.setup.options->text_column_name;
    columns->is_nested = json_is_object(record_field(record, "translation")) &&
                         !(named && record_field(record, named));
    Finding finding = {.seq2seq = seq2seq, .record = pair_columns_holder(*columns, record)};
    bool needs_target = split != SPLIT_PREDICT;
    if (!needs_target && json_object_size(record->fields) == 1) {
        finding.found.source = record_key(record, "text"); /* plain lines suit any flags */
    }
    if (!finding.found.source) {
        take_named(&finding);
        guess(&finding, columns->is_nested, needs_target);
    }
    bool lacks_text = !finding.found.source || (needs_target && !finding.found.target);
    columns->are_tokens = !columns->is_nested && tokenized_is_offered(record) &&
                          (named ? tokenized_names_ids(named) : lacks_text);
    if (columns->are_tokens) {
        const char *labels = seq2seq->task.setup.options->summary_column;
        columns->names = (PairNames){INPUT_IDS, labels ? labels : "labels"};
        return !needs_target || record_field(record, columns->names.target) ||
               column_fail(record, "the targets' ids", columns->names.target, "target_column",
                           error);
    }
    if (lacks_text) {
        return columns->is_nested ? fail_languages(&finding, error)
                                  : fail_missing(&finding, split, error);
    }
    report(&finding, record);
    id_columns_check_text(&finding.record, finding.found.source, seq2seq->task.setup.listener);
    if (!keep(&seq2seq->strings, finding.found.source, &columns->names.source) ||
        !keep(&seq2seq->strings, finding.found.target, &columns->names.target)) {
        return FAIL_MEMORY(error);
    }
    if (!seq2seq->known_columns.source) {
        seq2seq->known_columns = columns->names;
    }
    return true;
}
