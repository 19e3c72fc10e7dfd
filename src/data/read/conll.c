/* CoNLL and tables of words: a word and its tags on each line. */
#include <stdint.h>
#include <string.h>

#include "data/read/conll_dialect.h"

enum { WORD_LIMIT = 100000 };

typedef struct {
    Dialect dialect;
    Input *input;
    const char *names[CONLL_COLUMN_LIMIT]; /* NULL for a column that is left out */
    json_t *lists[CONLL_COLUMN_LIMIT];     /* the record's, by column */
    Bytes word_lines;                      /* size_t */
    TableRow cells;                        /* of a table's line */
    Line held;                             /* read, but of the next sentence */
    Bytes sentence_id;
    size_t sentence_bytes;
} Conll;

static Fit conll_fit(const Sample *sample) {
    return sample_wants_sentences(sample) ? conll_detect(sample).fit : FIT_NONE;
}

static bool has_usual_order(const Dialect *dialect) {
    return dialect->word_column == 0 && dialect->tag_column + 1 == dialect->columns;
}

static bool name_is_taken(const Conll *conll, const char *name) {
    for (size_t i = 0; i < conll->dialect.columns; i++) {
        if (conll->names[i] && strcmp(conll->names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

/* `header` is NULL if there is none. */
static bool name_columns(Conll *conll, const ConllRow *header, Error *error) {
    const Dialect *dialect = &conll->dialect;
    if (!dialect->has_several_tags) {
        conll->names[dialect->tag_column] = dialect->is_universal ? "pos_tags" : "ner_tags";
    }
    conll->names[dialect->word_column] = "tokens";
    if (dialect->columns == 4 && !header && has_usual_order(dialect) &&
        !dialect->has_several_tags) {
        conll->names[1] = "pos_tags";
        conll->names[2] = "chunk_tags";
    }
    /* Columns before the words hold numbers and ids. Leaving them out keeps the words first. */
    for (size_t i = dialect->word_column; i < dialect->columns && !dialect->is_universal; i++) {
        if (conll->names[i] || i == dialect->sentence_column) {
            continue;
        }
        Cell cell = header ? cell_trim(cell_unquote(header->cells[i])) : (Cell){"", 0};
        const char *name = arena_copy(&conll->input->arena, cell.text, cell.size);
        if (name && (!name[0] || name_is_taken(conll, name))) {
            name = arena_printf(&conll->input->arena, "column_%zu", i + 1);
        }
        if (!name) {
            return FAIL_MEMORY(error);
        }
        conll->names[i] = name;
    }
    return true;
}

static bool read_header(Conll *conll, Input *input, Error *error) {
    Line line = {0};
    while (line.number < conll->dialect.header_line) {
        if (!lines_next(&input->lines, &line, error)) {
            return false;
        }
    }
    if (!line.text) {
        return name_columns(conll, NULL, error);
    }
    event_note(input->listener, "%s:%zu: skipped the header row%s", input->lines.path, line.number,
               line.number > 1 ? " and the lines above it" : "");
    ConllRow header;
    conll_split(&conll->dialect, cell_from(line.text), &conll->cells, &header);
    return name_columns(conll, &header, error);
}

static bool conll_start(void *state, Input *input, const Sample *sample, Error *error) {
    Conll *conll = state;
    const Dialect *dialect = &conll->dialect;
    const char *path = input->lines.path;
    conll->input = input;
    conll->dialect = conll_detect(sample);
    if (dialect->wide_line) {
        return FAIL_AT(&input->lines, dialect->wide_line, error,
                       "the line is over the limit of %d columns; keep just the word and its tags",
                       CONLL_COLUMN_LIMIT);
    }
    if (dialect->stray_line) {
        return FAIL_AT(&input->lines, dialect->stray_line, error,
                       "this line does not end in a tag such as O or B-LOC, as the others do; if "
                       "it is a title or a header, remove it or name the columns 'word' and 'tag'");
    }
    if (dialect->syntax.delimiter) {
        return read_header(conll, input, error);
    }
    bool names_tags = dialect->tag_column != dialect->word_column && !dialect->has_several_tags;
    if (!names_tags && dialect->word_column) {
        event_note(input->listener, "%s: took the words from column %zu", path,
                   dialect->word_column + 1);
    } else if (names_tags && !has_usual_order(dialect)) {
        event_note(input->listener,
                   "%s: took the words from column %zu and the tags from column %zu", path,
                   dialect->word_column + 1, dialect->tag_column + 1);
    }
    if (dialect->is_quoted) {
        event_note(input->listener, "%s: removed the quotes that a spreadsheet puts around cells",
                   path);
    }
    return read_header(conll, input, error);
}

/* Among tabs, spaces separate cells only on a line that is plainly a word and its tag. */
static bool fits(const Dialect *dialect, const ConllRow *row) {
    return row->count == dialect->columns && (row->has_tabs || !dialect->has_tabs ||
                                              cell_is_entity_tag(row->cells[dialect->tag_column]));
}

/* For a line before a sentence's first word. "#" and "#hashtag" are words where they can be. */
static bool is_comment(const Dialect *dialect, const ConllRow *row) {
    Cell line = cell_trim(row->line);
    if (!cell_starts_with(line, "#") || dialect->syntax.delimiter) {
        return false;
    }
    if (dialect->is_numbered) {
        return true;
    }
    Cell tag = row->count == dialect->columns ? row->cells[dialect->tag_column] : row_last(row);
    bool is_tagged = row->count > 1 && cell_is_entity_tag(tag);
    bool is_hashtag = strspn(line.text, "#") < cell_trim(row->cells[0]).size;
    bool is_setting = cell_has_any(line, "=");
    if (!fits(dialect, row)) { /* a word that lacks a column must reach its error */
        bool is_damaged_word =
            row->count == 1 ? is_hashtag : is_tagged && row->count <= dialect->columns + 1;
        return is_setting || !is_damaged_word;
    }
    if (row->count == 1 || is_tagged) {
        return false;
    }
    /* It has the file's columns, so it is a word unless its tag is unlike the file's. */
    return dialect->has_only_entity_tags ||
           (!dialect->has_lower_case_tags && cell_has_any(tag, LOWER_CASE)) ||
           (!is_hashtag && !row->has_tabs && (is_setting || cell_starts_with(line, "# new")));
}

static bool is_repeated_header(const Dialect *dialect, const ConllRow *row) {
    size_t word_column;
    size_t tag_column;
    return dialect->header_line && row_find_header(row, &word_column, &tag_column) &&
           word_column == dialect->word_column && tag_column == dialect->tag_column;
}

/* The id may stand on each of a sentence's rows, or only on its first. */
static bool takes_new_id(Conll *conll) {
    Cell id = table_row_trimmed(&conll->cells, conll->dialect.sentence_column);
    if (!id.size || cell_is(id, bytes_text(&conll->sentence_id))) {
        return false;
    }
    bytes_truncate(&conll->sentence_id, 0);
    bytes_append(&conll->sentence_id, id.text, id.size);
    return true;
}

static bool fail_columns(const Conll *conll, const ConllRow *row, size_t line, Error *error) {
    const Dialect *dialect = &conll->dialect;
    const Lines *lines = &conll->input->lines;
    if (conll->cells.fault) {
        return FAIL_AT(
            lines, line, error,
            "a cell opens with a quote that does not enclose it; write the word \" as \"\"\"\"");
    }
    size_t count = dialect->has_tabs && !row->has_tabs ? 1 : row->count;
    Cell shown = cell_shorten(row->line);
    const char *advice = count < dialect->columns ? "add the missing word or tag"
                         : dialect->syntax.delimiter
                             ? "put quotes around a word that holds the delimiter"
                         : dialect->has_tabs ? "put one word on each line"
                                             : "put one word on each line, and tabs "
                                               "between the columns if words hold spaces";
    return FAIL_AT(lines, line, error,
                   "'%.*s%s' has %zu column%s, but the file's other lines have %zu; %s, or remove "
                   "the line if it is a title or a note",
                   (int)shown.size, shown.text, shown.size < row->line.size ? "..." : "", count,
                   count == 1 ? "" : "s", dialect->columns, advice);
}

/* A word may be a no-break space. */
static json_t *cell_string(Conll *conll, Cell cell, bool is_word) {
    if (conll->dialect.is_quoted && cell_unquote(cell).size < cell.size) {
        cell = cell_undouble_quotes(cell_unquote(cell), &conll->input->unquoted);
    }
    cell = is_word ? cell_trim_ascii(cell) : cell_trim(cell);
    return json_stringn_nocheck(cell.text, cell.size);
}

static bool start_sentence(Conll *conll, Record *record, size_t line, Error *error) {
    record->line = line;
    conll->sentence_bytes = 0;
    bytes_truncate(&conll->word_lines, 0);
    for (size_t i = 0; i < conll->dialect.columns; i++) {
        conll->lists[i] = conll->names[i] ? json_array() : NULL;
        if (conll->names[i] &&
            json_object_set_new(record->fields, conll->names[i], conll->lists[i])) {
            return FAIL_MEMORY(error);
        }
    }
    return true;
}

static bool add_word(Conll *conll, const ConllRow *row, size_t line, Record *record, Error *error) {
    if (conll->cells.fault || !fits(&conll->dialect, row)) {
        return fail_columns(conll, row, line, error);
    }
    if (!record->line && !start_sentence(conll, record, line, error)) {
        return false;
    }
    conll->sentence_bytes += row->line.size;
    if (BYTES_COUNT(&conll->word_lines, size_t) == WORD_LIMIT ||
        conll->sentence_bytes > RECORD_LIMIT_BYTES) {
        return FAIL_AT(&conll->input->lines, record->line, error,
                       "the sentence that starts here is over the limit of %d words or %d MiB; put "
                       "an empty line after each sentence",
                       WORD_LIMIT, RECORD_LIMIT_MIB);
    }
    for (size_t i = 0; i < row->count; i++) {
        bool is_word = i == conll->dialect.word_column;
        Cell cell = is_word ? row->cells[i] : cell_trim(row->cells[i]);
        if (conll->lists[i] &&
            json_array_append_new(conll->lists[i], cell_string(conll, cell, is_word))) {
            return FAIL_MEMORY(error);
        }
    }
    BYTES_PUSH(&conll->word_lines, size_t, line);
    record->item_lines = BYTES_ITEMS(&conll->word_lines, size_t);
    return !(conll->word_lines.failed || conll->sentence_id.failed || conll->cells.cells.failed) ||
           FAIL_MEMORY(error);
}

/* Why the line holds no word; SKIPPED_KINDS if it holds one. */
static Skipped reason_to_skip(const Dialect *dialect, const ConllRow *row, bool is_in_sentence) {
    bool is_table = dialect->syntax.delimiter;
    /* In a single column, a no-break space is a word like any other. */
    if (dialect->columns > 1 ? row_is_blank(row) : !row->count) {
        return SKIPPED_EMPTY;
    }
    size_t marker = is_table && dialect->word_column < row->count ? dialect->word_column : 0;
    if (cell_is_document_marker(row->cells[marker])) {
        return SKIPPED_MARKER;
    }
    if ((is_table || !is_in_sentence) && is_repeated_header(dialect, row)) {
        return SKIPPED_HEADER;
    }
    if (!is_in_sentence && is_comment(dialect, row)) {
        return SKIPPED_COMMENT;
    }
    bool is_node = dialect->is_universal && fits(dialect, row) && cell_has_any(row->cells[0], "-.");
    return is_node ? SKIPPED_NON_WORD : SKIPPED_KINDS;
}

static bool conll_next(void *state, Input *input, Record *record, Error *error) {
    Conll *conll = state;
    Line line = conll->held;
    conll->held.text = NULL;
    for (; line.text || lines_next(&input->lines, &line, error); line.text = NULL) {
        if (!line.text) {
            return true;
        }
        ConllRow row;
        conll_split(&conll->dialect, cell_from(line.text), &conll->cells, &row);
        Skipped reason = reason_to_skip(&conll->dialect, &row, record->line);
        bool is_word = reason == SKIPPED_KINDS;
        bool ends = reason == SKIPPED_EMPTY && conll->dialect.sentence_column == SIZE_MAX;
        if (!is_word && !ends) {
            input->skipped[reason]++;
            ends = reason == SKIPPED_MARKER || reason == SKIPPED_HEADER;
        }
        if ((is_word ? takes_new_id(conll) : ends) && record->line) {
            conll->held = is_word ? line : (Line){0};
            return true;
        }
        if (is_word && !add_word(conll, &row, line.number, record, error)) {
            return false;
        }
    }
    return false;
}

static void conll_finish(void *state) {
    Conll *conll = state;
    bytes_free(&conll->word_lines);
    bytes_free(&conll->cells.cells);
    bytes_free(&conll->sentence_id);
}

const Format CONLL_FORMAT = {conll_fit, sizeof(Conll), conll_start, conll_next, conll_finish};
