/* The table as text for people: --help and docs/flags.md. */
#include <string.h>

#include "options/row.h"
#include "options/words.h"

enum { HELP_WIDTH = 80 };

static const char *const TITLES[] = {
    [GROUP_MODEL] = "Model",
    [GROUP_LORA] = "LoRA",
    [GROUP_DATA] = "Data",
    [GROUP_GENERATION] = "Generation",
    [GROUP_RUN] = "Run",
    [GROUP_BATCHES] = "Batches",
    [GROUP_OPTIMIZER] = "Optimizer and schedule",
    [GROUP_REPORTS] = "Evaluation and logging",
    [GROUP_SAVING] = "Checkpoints and stopping",
    [GROUP_HUB] = "Data sets and uploads, in the command that pip installs",
    [GROUP_DEVICES] = "Devices",
    [GROUP_MEMORY] = "Memory and plans",
    [GROUP_NEEDLESS] = "Accepted with a note",
    [GROUP_LACKING] = "Accepted with a warning",
    [GROUP_REFUSED] = "Refused",
};

static const char *const PLACEHOLDERS[] = {
    [OPTION_BOOL] = "[BOOL]",   [OPTION_INTEGER] = "N",   [OPTION_REAL] = "NUMBER",
    [OPTION_TEXT] = "TEXT",     [OPTION_PATH] = "PATH",   [OPTION_CHOICE] = "NAME",
    [OPTION_LIST] = "ITEM...",  [OPTION_OBJECT] = "JSON", [OPTION_SIZE] = "SIZE",
    [OPTION_DURATION] = "TIME",
};

static const char SYNTAX[] =
    "# Flags\n"
    "\n"
    "<!-- Written by options_markdown from src/options/table.def. Do not edit by hand. -->\n"
    "\n"
    "The flags are those of Transformers' example scripts and `TrainingArguments`, in their 4.x\n"
    "and 5.x spellings, and a few of packtrain's own.\n"
    "\n"
    "- `--max_steps 9`, `--max_steps=9` and `--max-steps 9` are the same. The start of a name is\n"
    "  enough when only one flag has it. Of repeated flags, the last wins.\n"
    "- A `[BOOL]` flag alone means true. It also takes true/false, yes/no, t/f, y/n or 1/0, and\n"
    "  `--no_NAME` turns it off.\n"
    "- `PATH...` and `ITEM...` take several values, as in `--train_file a.txt b.txt`, or a list "
    "in\n"
    "  JSON. Items may also be joined by commas.\n"
    "- A `SIZE` is bytes, or has a unit: KB, MB, GB and TB are powers of 1000, and K, M, G, T,\n"
    "  KiB, MiB, GiB and TiB are powers of 1024.\n"
    "- A `TIME` is seconds, or has the units d, h, m and s, as in 11h30m.\n"
    "- The first argument may be a `.json` file of up to 1 MiB that holds one object, such as\n"
    "  `{\"do_train\": true, \"seed\": 1}`. Its `null` means the default. Flags after it win.\n";

static const char *const INTRODUCTIONS[] = {
    [GROUP_NEEDLESS] = "These flags of Transformers cannot matter here. A note says so.",
    [GROUP_LACKING] = "What these flags do is missing, but the trained model is the same.",
    [GROUP_REFUSED] = "These would change the result, so only their neutral values are accepted.",
};

static void append_wrapped(Bytes *text, int indent, const char *words) {
    int column = 0;
    for (Word word; words_next(&words, &word);) {
        if (column && column + 1 + word.size > HELP_WIDTH) {
            bytes_printf(text, "\n");
            column = 0;
        }
        int gap = column ? 1 : indent;
        bytes_printf(text, "%*s%.*s", gap, "", word.size, word.text);
        column += gap + word.size;
    }
    bytes_printf(text, "\n");
}

/* All the row's names, each between two `quote`s. */
static void append_names(Bytes *text, const OptionRow *row, const char *quote) {
    bytes_printf(text, "%s--%s%s", quote, row->name, quote);
    const char *rest = row->old;
    for (Word old; words_next(&rest, &old);) {
        bytes_printf(text, ", %s--%.*s%s", quote, old.size, old.text, quote);
    }
}

static const char *placeholder(const OptionRow *row) {
    return row->several && row->type == OPTION_PATH ? "PATH..." : PLACEHOLDERS[row->type];
}

static const char *shown_default(const OptionRow *row) {
    return !row->fallback ? "" : strcmp(row->fallback, " ") == 0 ? "a space" : row->fallback;
}

static void help_row(Bytes *text, const OptionRow *row) {
    Bytes names = {0};
    append_names(&names, row, "");
    bytes_printf(&names, " %s", placeholder(row));
    append_wrapped(text, 2, bytes_text(&names));
    text->failed |= names.failed;
    bytes_free(&names);
    Bytes about = {0};
    bytes_printf(&about, "%s.", row->help);
    if (row->choices) {
        bytes_printf(&about, " Choices: ");
        option_describe_values(row, &about);
        bytes_printf(&about, ".");
    }
    if (row->fallback && strcmp(row->fallback, "false") != 0) {
        bytes_printf(&about, " Default: %s.", shown_default(row));
    }
    append_wrapped(text, 6, bytes_text(&about));
    text->failed |= about.failed;
    bytes_free(&about);
}

void options_help(const char *task, Bytes *text) {
    for (OptionGroup group = 0; group < GROUP_NEEDLESS; group++) {
        bytes_printf(text, "%s:\n", TITLES[group]);
        for (const OptionRow *row = OPTION_ROWS; row < OPTION_ROWS + OPTION_COUNT; row++) {
            if (row->group == group && option_applies(row, task)) {
                help_row(text, row);
            }
        }
        bytes_printf(text, "\n");
    }
    append_wrapped(
        text, 0,
        "A [BOOL] flag alone means true, and --no_NAME turns it off. Transformers' other "
        "flags are known too: each is ignored with a note or refused with what to try. "
        "docs/flags.md lists them.");
}

/* Markdown would read the stars of patterns such as --adam_* as emphasis. */
static void append_prose(Bytes *text, const char *prose) {
    for (; *prose; prose++) {
        bytes_printf(text, "%s%c", strchr("*[|<", *prose) ? "\\" : "", *prose);
    }
}

static void markdown_row(Bytes *text, const OptionRow *row) {
    bytes_printf(text, "| ");
    append_names(text, row, "`");
    bytes_printf(text, " | ");
    if (row->type != OPTION_CHOICE) {
        bytes_printf(text, "`%s`%s", placeholder(row), row->range ? ", " : "");
    }
    option_describe_values(row, text);
    bytes_printf(text, " | %s | ", shown_default(row));
    append_prose(text, row->help);
    const char *rest = row->choices;
    for (Word choice; words_next(&rest, &choice);) {
        int size = word_canonical(choice).size;
        if (size < choice.size) {
            bytes_printf(text, ". Other names for %.*s:", size, choice.text);
        }
        for (int i = size; i < choice.size; i++) {
            bool starts = choice.text[i] == '=';
            bytes_printf(text, "%s%c", starts && i > size ? "," : "",
                         starts ? ' ' : choice.text[i]);
        }
    }
    if (row->lacking) {
        bytes_printf(text, ". Transformers' other values are refused");
    }
    if (row->needless) {
        bytes_printf(text, ". Transformers' other values mean %s, as %s", row->fallback,
                     row->advice);
    }
    rest = row->tasks;
    for (Word task; words_next(&rest, &task);) {
        bytes_printf(text, "%s `%.*s`", task.text == row->tasks ? ". Only for" : " and", task.size,
                     task.text);
    }
    bytes_printf(text, " |\n");
}

/* Rows that share a reason share a line. */
static void markdown_reason(Bytes *text, const OptionRow *row) {
    bool is_first = row == OPTION_ROWS || !option_same_reason(row - 1, row);
    bool is_last = row == &OPTION_ROWS[OPTION_COUNT - 1] || !option_same_reason(row, row + 1);
    bytes_printf(text, is_first ? "| " : ", ");
    append_names(text, row, "`");
    if (is_last) {
        bytes_printf(text, " | ");
        append_prose(text, row->help);
        bytes_printf(text, " |\n");
    }
}

void options_markdown(Bytes *text) {
    bytes_printf(text, "%s", SYNTAX);
    for (OptionGroup group = 0; group <= GROUP_REFUSED; group++) {
        bytes_printf(text, "\n## %s\n\n", TITLES[group]);
        if (group < GROUP_NEEDLESS) {
            bytes_printf(text, "| Flag | Value | Default | Meaning |\n|---|---|---|---|\n");
        } else {
            bytes_printf(text, "%s\n\n| Flags | %s |\n|---|---|\n", INTRODUCTIONS[group],
                         group == GROUP_REFUSED ? "What to try" : "Why");
        }
        for (const OptionRow *row = OPTION_ROWS; row < OPTION_ROWS + OPTION_COUNT; row++) {
            if (row->group == group) {
                (option_works(row) ? markdown_row : markdown_reason)(text, row);
            }
        }
    }
}
