#include "data/read/conll_dialect.h"

#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "base/strings.h"

enum { LONG_SENTENCE_WORDS = 200, UNIVERSAL_COLUMNS = 10, UNIVERSAL_TAG_COLUMN = 3 };

static bool most(size_t part, size_t whole) {
    return 2 * part > whole;
}

static void find_separator(const Sample *sample, Dialect *dialect) {
    size_t with_tabs = 0;
    size_t with_columns = 0;
    for (Walk walk = {.sample = sample, .dialect = dialect}; conll_walk_next(&walk);) {
        with_tabs += walk.row.has_tabs;
        with_columns += walk.row.count > 1;
    }
    dialect->has_tabs = most(with_tabs, with_columns);
}

/* Rows that end in an entity tag decide unless they are few, so that an error names the odd row. */
static void count_columns(const Sample *sample, Dialect *dialect) {
    size_t votes[2][CONLL_COLUMN_LIMIT + 1] = {{0}};
    size_t winners[2] = {0, 0};
    for (Walk walk = {.sample = sample, .dialect = dialect}; conll_walk_next(&walk);) {
        size_t count = walk.row.count > CONLL_COLUMN_LIMIT ? 0 : walk.row.count;
        bool is_tagged = count > 1 && cell_is_entity_tag(row_last(&walk.row));
        if (!count && !dialect->wide_line && cell_is_entity_tag(row_last(&walk.row))) {
            dialect->wide_line = walk.line;
        }
        if (count && ++votes[is_tagged][count] > votes[is_tagged][winners[is_tagged]]) {
            winners[is_tagged] = count;
        }
    }
    size_t winner = winners[4 * votes[1][winners[1]] >= votes[0][winners[0]]];
    dialect->columns = winner ? winner : 1;
    dialect->tag_column = dialect->columns - 1;
}

/* Syntactic chunks are written as entities are, but a column of them has noun phrases. */
static bool is_noun_chunk(Cell tag) {
    return tag.size == 4 && (!memcmp(tag.text + 1, "-NP", 3) || !memcmp(tag.text + 1, "-NC", 3));
}

/* The tags are the last column, unless only another holds entity tags. False if none holds any. */
static bool find_tags(const Sample *sample, Dialect *dialect) {
    size_t entity_tags[CONLL_COLUMN_LIMIT] = {0};
    bool has_entities[CONLL_COLUMN_LIMIT] = {0};
    bool has_chunks[CONLL_COLUMN_LIMIT] = {0};
    size_t rows = 0;
    for (Walk walk = {.sample = sample, .dialect = dialect}; conll_walk_next(&walk);) {
        bool fits = walk.row.count == dialect->columns;
        rows += fits;
        for (size_t i = 0; fits && i < dialect->columns; i++) {
            Cell cell = cell_unquote(walk.row.cells[i]);
            entity_tags[i] += cell_is_entity_tag(cell);
            has_entities[i] |= cell.size > 1;
            has_chunks[i] |= is_noun_chunk(cell);
        }
    }
    size_t found = 0;
    for (size_t i = dialect->columns; dialect->columns > 1 && i--;) {
        /* Tools that write CoNLL-2003's four columns fill those that they lack with O. */
        bool is_filler = dialect->columns == 4 && !has_entities[i] && has_entities[3];
        if (most(entity_tags[i], rows) && !(found && (has_chunks[i] || is_filler)) && !found++) {
            dialect->tag_column = i;
        }
    }
    dialect->word_column = found && dialect->tag_column == 0;
    dialect->has_several_tags = found > 1 && dialect->columns > 2;
    return entity_tags[dialect->tag_column] > 0;
}

/* A row above the header is a title only if it could not be data. */
static void find_header(const Sample *sample, Dialect *dialect, bool has_entity_tags) {
    Walk walk = {.sample = sample, .dialect = dialect};
    for (size_t i = 0; i <= TITLE_ROWS && conll_walk_next(&walk); i++) {
        bool fits = walk.row.count == dialect->columns;
        if (fits && row_find_header(&walk.row, &dialect->word_column, &dialect->tag_column)) {
            dialect->header_line = walk.line;
            dialect->has_several_tags = false;
            return;
        }
        Cell tag = fits ? walk.row.cells[dialect->tag_column] : row_last(&walk.row);
        if (cell_is_entity_tag(tag) || (fits && !has_entity_tags)) {
            return;
        }
    }
}

/* Short lines of text split into columns too, so without entity tags it takes more than that. */
static bool is_unlike_text(const Sample *sample, const Dialect *dialect, const Evidence *evidence) {
    Window start = sample->start;
    bool ends_in_blank = start.size > 1 && strcmp(start.text + start.size - 2, "\n\n") == 0;
    bool has_sentences = evidence->rows > 1 + evidence->breaks &&
                         (evidence->breaks || (ends_in_blank && dialect->columns == 1));
    return string_starts_with(sample->extension.text, ".conll") || dialect->header_line ||
           dialect->is_universal ||
           ((has_sentences || evidence->entity_tags) &&
            (dialect->has_tabs || evidence->fitting == evidence->rows));
}

static Fit judge(const Sample *sample, const Dialect *dialect, const Evidence *evidence) {
    if (!evidence->rows || (dialect->wide_line && !evidence->fitting)) {
        return FIT_POSSIBLE;
    }
    /* A column of sentence ids must not pass for the words, nor its table for one sentence. */
    bool has_ids = most(evidence->repeats, evidence->fitting);
    bool has_sentence_column =
        dialect->columns > 2 &&
        (dialect->header_line
             ? !evidence->breaks && (has_ids || evidence->rows > LONG_SENTENCE_WORDS)
             : has_ids);
    if (has_sentence_column || (evidence->rows > 1 && most(evidence->delimited, evidence->rows))) {
        return FIT_NONE;
    }
    if (most(evidence->entity_tags, evidence->rows)) {
        return FIT_CONTENT;
    }
    bool is_irregular = 4 * evidence->fitting < 3 * evidence->rows &&
                        (evidence->rows > 3 || !evidence->entity_tags);
    if (is_irregular || most(evidence->phrases, evidence->fitting) ||
        (sample->request.content == CONTENT_SENTENCES_OR_TEXT &&
         !is_unlike_text(sample, dialect, evidence))) {
        return FIT_NONE;
    }
    bool shows_nothing = !evidence->breaks && !evidence->entity_tags && !dialect->is_universal;
    bool may_be_prose = !dialect->has_tabs && dialect->columns > 2;
    return shows_nothing && (sample_is_table(sample) || may_be_prose) ? FIT_NONE : FIT_POSSIBLE;
}

static Dialect try_columns(const Sample *sample) {
    Dialect dialect = {.sentence_column = SIZE_MAX};
    find_separator(sample, &dialect);
    count_columns(sample, &dialect);
    find_header(sample, &dialect, find_tags(sample, &dialect));
    Evidence evidence = conll_gather_evidence(sample, &dialect);
    dialect.is_numbered = !dialect.header_line && evidence.fitting > 1 &&
                          evidence.numbers == evidence.fitting &&
                          most(evidence.successors + 1, evidence.numbers) &&
                          (dialect.columns > 2 || !evidence.entity_tags);
    if (dialect.is_numbered) {
        dialect.is_universal = dialect.columns == UNIVERSAL_COLUMNS && !evidence.entity_tags;
        dialect.word_column = 1;
        dialect.tag_column = dialect.is_universal ? UNIVERSAL_TAG_COLUMN : dialect.tag_column;
        evidence = conll_gather_evidence(sample, &dialect);
    }
    dialect.has_only_entity_tags = evidence.entity_tags == evidence.fitting;
    dialect.has_lower_case_tags = evidence.lower_case_tags;
    dialect.is_quoted = most(evidence.quoted_tags, evidence.fitting) ||
                        (evidence.doubled_quotes && !evidence.bare_quotes);
    if (evidence.prefixed_tags && evidence.entity_tags + 1 == evidence.fitting) {
        dialect.stray_line = evidence.first_line_if_untagged;
    }
    dialect.fit = judge(sample, &dialect, &evidence);
    return dialect;
}

/* "Sentence #", "sent_id" and the like, but not "sentiment". */
static bool names_sentences(Cell name) {
    return name.size >= 4 && strncasecmp(name.text, "sent", 4) == 0 &&
           (name.size == 4 || !strchr("iI", name.text[4]) || name.size == strlen("sentid"));
}

/* A table's header names the words, and the tags or the sentences. */
static void find_table_header(const Sample *sample, Dialect *dialect) {
    Walk walk = {.sample = sample, .dialect = dialect};
    const ConllRow *row = &walk.row;
    for (size_t i = 0;
         i <= TITLE_ROWS && conll_walk_next(&walk) && !cell_is_entity_tag(row_last(row)); i++) {
        if (row->count > CONLL_COLUMN_LIMIT) {
            continue;
        }
        Dialect found = *dialect;
        for (size_t column = row->count; column--;) {
            bool is_id = names_sentences(table_row_trimmed(sample->scratch, column));
            found.sentence_column = is_id ? column : found.sentence_column;
        }
        found.word_column = found.tag_column = row_find_words(row);
        if (row_find_header(row, &found.word_column, &found.tag_column) ||
            (found.word_column < row->count && found.sentence_column != SIZE_MAX &&
             sample->scratch->filled == 2)) {
            found.columns = row->count;
            found.header_line = walk.line;
            *dialect = found;
            return;
        }
    }
}

static Dialect try_table(const Sample *sample, char delimiter) {
    bool has_bare_quotes = table_has_bare_quotes(sample->start, delimiter, sample->scratch);
    Dialect dialect = {.syntax = {delimiter, has_bare_quotes, true},
                       .is_quoted = !has_bare_quotes,
                       .columns = 2,
                       .tag_column = 1,
                       .sentence_column = SIZE_MAX};
    find_table_header(sample, &dialect);
    Evidence evidence = conll_gather_evidence(sample, &dialect);
    bool is_tagged = most(evidence.entity_tags, evidence.rows);
    dialect.stray_line = dialect.header_line ? 0 : evidence.first_line_if_untagged;
    /* Without breaks, some other column may tell the sentences apart. With tabs, this is CoNLL. */
    bool has_ends =
        evidence.breaks || (dialect.columns == 2 && evidence.rows <= LONG_SENTENCE_WORDS);
    if (is_tagged || most(evidence.fitting - evidence.phrases, evidence.rows)) {
        bool is_evident = has_ends && (is_tagged || (dialect.header_line && evidence.breaks));
        dialect.fit = dialect.sentence_column != SIZE_MAX ? FIT_CERTAIN
                      : is_evident && delimiter != '\t'   ? FIT_CONTENT
                                                          : FIT_NONE;
    }
    return dialect;
}

Dialect conll_detect(const Sample *sample) {
    Dialect best = try_columns(sample);
    for (const char *delimiter = "\t;,"; *delimiter; delimiter++) {
        Dialect table = try_table(sample, *delimiter);
        best = table.fit > best.fit ? table : best;
    }
    return best;
}
