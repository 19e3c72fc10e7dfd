/* The names of a tokenizer's files. */
#ifndef PACKTRAIN_TEXT_FILES_NAMES_H
#define PACKTRAIN_TEXT_FILES_NAMES_H

#define CHAT_TEMPLATE_FILE "chat_template.jinja"

/* The files that tokenizer_load may read, ended by NULL. Any of them can be absent.
 * The model's config.json is among them, as it can decide the tokenizer's class. */
extern const char *const TOKENIZER_FILES[];

#endif
