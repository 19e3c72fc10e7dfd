#include "data/read/conll_dialect.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    TITLE_ROWS = 5, /* the most that may stand above a header */
    LONG_SENTENCE_WORDS = 200,
    UNIVERSAL_COLUMNS = 10,
    UNIVERSAL_TAG_COLUMN = 3,
};

/* A walk over the sample's rows that surely hold data. A row that starts with # does only if it
 * ends in an entity tag. */
typedef struct {
    const Sample *sample;
    bool keep_spaces;
    size_t offset;
    size_t line;
    Row row;
    bool follows_blank;
} Walk;

static bool walk_next(Walk *walk) {
    Window start = walk->sample->start;
    walk->follows_blank = false;
    while (walk->offset < start.size) {
        const char *text = start.text + walk->offset;
        const char *end = memchr(text, '\n', start.size - walk->offset);
        if (!end && !start.is_last) {
            return false;
        }
        size_t size = end ? (size_t)(end - text) : start.size - walk->offset;
        walk->offset += size + 1;
        walk->line++;
        row_split(&walk->row, (Cell){text, size}, walk->keep_spaces);
        if (row_is_blank(&walk->row) || row_is_document_marker(&walk->row)) {
            walk->follows_blank = true;
        } else if (walk->row.line.text[0] != '#' || (cell_is_entity_tag(row_last(&walk->row)) &&
                                                     !cell_has_any(walk->row.line, "="))) {
            return true;
        }
    }
    return false;
}

static Walk walk_start(const Sample *sample, const Dialect *dialect) {
    Walk walk = {.sample = sample, .keep_spaces = dialect->has_tabs};
    while (walk.line < dialect->header_line && walk_next(&walk)) {
    }
    return walk;
}

static bool most(size_t part, size_t whole) {
    return 2 * part > whole;
}

static void find_separator(const Sample *sample, Dialect *dialect) {
    size_t with_tabs = 0;
    size_t with_columns = 0;
    for (Walk walk = walk_start(sample, dialect); walk_next(&walk);) {
        with_tabs += walk.row.has_tabs;
        with_columns += walk.row.count > 1;
    }
    dialect->has_tabs = most(with_tabs, with_columns);
}

/* Rows that end in an entity tag decide unless they are few, so that an error names the odd row. */
static void count_columns(const Sample *sample, Dialect *dialect) {
    size_t votes[2][CONLL_COLUMN_LIMIT + 1] = {{0}};
    size_t winners[2] = {0, 0};
    for (Walk walk = walk_start(sample, dialect); walk_next(&walk);) {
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
    for (Walk walk = walk_start(sample, dialect); walk_next(&walk);) {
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
    dialect->has_rival_tags = found > 1 && dialect->columns > 2;
    return entity_tags[dialect->tag_column] > 0;
}

/* A row above the header is a title only if it could not be data. */
static void find_header(const Sample *sample, Dialect *dialect, bool has_entity_tags) {
    Walk walk = walk_start(sample, dialect);
    for (size_t i = 0; i <= TITLE_ROWS && walk_next(&walk); i++) {
        bool fits = walk.row.count == dialect->columns;
        if (fits && row_find_header(&walk.row, &dialect->word_column, &dialect->tag_column)) {
            dialect->header_line = walk.line;
            dialect->has_rival_tags = false;
            return;
        }
        Cell tag = fits ? walk.row.cells[dialect->tag_column] : row_last(&walk.row);
        if (cell_is_entity_tag(tag) || (fits && !has_entity_tags)) {
            return;
        }
    }
}

/* Counts over the rows below the header. All but the first two are of rows that fit the columns. */
typedef struct {
    size_t rows;
    size_t breaks; /* between sentences */
    size_t fitting;
    size_t lower_case_tags; /* that are no entity tags */
    size_t entity_tags;
    size_t prefixed_tags;
    size_t quoted_tags;
    size_t doubled_quotes; /* the word " as a spreadsheet writes it */
    size_t bare_quotes;
    size_t phrases;   /* in place of a word or its tag */
    size_t delimited; /* a word with a comma or the like in it */
    size_t numbers;   /* in the first column */
    size_t
        successors; /* of those, the ones that count on from the row before, or start at 0 or 1 */
    size_t repeats; /* the first column is as in the row before, the second is not */
    size_t first_line_if_untagged;
} Evidence;

static void weigh_first_column(Evidence *evidence, const Cell *cells, const Cell *above,
                               bool starts) {
    Cell first = cell_unquote(cells[0]);
    if (first.text[0] >= '0' && first.text[0] <= '9') {
        size_t number = strtoul(first.text, NULL, 10);
        evidence->numbers++;
        evidence->successors +=
            starts ? number <= 1 : number == strtoul(cell_unquote(above[0]).text, NULL, 10) + 1;
    }
    evidence->repeats += cell_equal(cells[0], above[0]) && !cell_equal(cells[1], above[1]);
}

static void weigh_cells(Evidence *evidence, Cell word, Cell tag) {
    bool has_tag = tag.text != word.text;
    bool has_lists = cell_has_any(word, " ") && cell_has_any(tag, " ");
    bool is_entity_tag = has_tag && !has_lists && cell_is_entity_tag(tag);
    evidence->lower_case_tags += !is_entity_tag && cell_has_any(tag, LOWER_CASE);
    evidence->entity_tags += is_entity_tag;
    evidence->prefixed_tags += is_entity_tag && cell_has_any(tag, "-_");
    evidence->quoted_tags += cell_unquote(tag).size < tag.size;
    evidence->doubled_quotes += cell_is(word, "\"\"\"\"");
    evidence->bare_quotes += cell_is(word, "\"");
    evidence->phrases += !cell_may_be_word(word) || cell_has_any(tag, " ");
    evidence->delimited += word.size > 1 && cell_has_any(word, ",;|");
}

static Evidence gather_evidence(const Sample *sample, const Dialect *dialect) {
    Evidence evidence = {0};
    Cell above[2] = {{"", 0}, {"", 0}};
    for (Walk walk = walk_start(sample, dialect); walk_next(&walk);) {
        evidence.breaks += evidence.rows && walk.follows_blank;
        evidence.rows++;
        if (walk.row.count != dialect->columns) {
            continue;
        }
        evidence.fitting++;
        weigh_cells(&evidence, walk.row.cells[dialect->word_column],
                    walk.row.cells[dialect->tag_column]);
        if (evidence.rows == 1 && !evidence.entity_tags) {
            evidence.first_line_if_untagged = walk.line;
        }
        if (dialect->columns > 1) {
            weigh_first_column(&evidence, walk.row.cells, above,
                               evidence.rows == 1 || walk.follows_blank);
            memcpy(above, walk.row.cells, sizeof above);
        }
    }
    return evidence;
}

/* Short lines of text split into columns too, so without entity tags it takes more than that. */
static bool is_unlike_text(const Sample *sample, const Dialect *dialect, const Evidence *evidence) {
    Window start = sample->start;
    bool ends_in_blank = start.size > 1 && strcmp(start.text + start.size - 2, "\n\n") == 0;
    bool has_sentences = evidence->rows > 1 + evidence->breaks &&
                         (evidence->breaks || (ends_in_blank && dialect->columns == 1));
    return strncasecmp(sample->extension, ".conll", strlen(".conll")) == 0 ||
           dialect->header_line || dialect->is_universal ||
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
    if (dialect->has_entity_tags) {
        return FIT_CONTENT;
    }
    bool is_irregular = 4 * evidence->fitting < 3 * evidence->rows &&
                        (evidence->rows > 3 || !evidence->entity_tags);
    if (is_irregular || most(evidence->phrases, evidence->fitting) ||
        (sample->content == CONTENT_SENTENCES_OR_TEXT &&
         !is_unlike_text(sample, dialect, evidence))) {
        return FIT_NONE;
    }
    bool shows_nothing = !evidence->breaks && !evidence->entity_tags && !dialect->is_universal;
    bool may_be_prose = !dialect->has_tabs && dialect->columns > 2;
    return shows_nothing && (sample_is_table(sample) || may_be_prose) ? FIT_NONE : FIT_POSSIBLE;
}

Dialect conll_detect(const Sample *sample) {
    Dialect dialect = {0};
    find_separator(sample, &dialect);
    count_columns(sample, &dialect);
    find_header(sample, &dialect, find_tags(sample, &dialect));
    Evidence evidence = gather_evidence(sample, &dialect);
    dialect.is_numbered = !dialect.header_line && evidence.fitting > 1 &&
                          evidence.numbers == evidence.fitting &&
                          most(evidence.successors + 1, evidence.numbers) &&
                          (dialect.columns > 2 || !evidence.entity_tags);
    if (dialect.is_numbered) {
        dialect.is_universal = dialect.columns == UNIVERSAL_COLUMNS && !evidence.entity_tags;
        dialect.word_column = 1;
        dialect.tag_column = dialect.is_universal ? UNIVERSAL_TAG_COLUMN : dialect.tag_column;
        evidence = gather_evidence(sample, &dialect);
    }
    dialect.has_entity_tags = most(evidence.entity_tags, evidence.rows);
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
