/* Chats as text. A template is Jinja, so a child process of the Python package renders it. */
#ifndef PACKTRAIN_TEXT_CHAT_TEMPLATE_H
#define PACKTRAIN_TEXT_CHAT_TEMPLATE_H

#include <jansson.h>

#include "text/tokenizer.h"

typedef struct ChatTemplate ChatTemplate;

/* `source` is the template, or NULL for the tokenizer's own. */
ChatTemplate *chat_template_open(const Tokenizer *tokenizer, const char *source, Error *error);
void chat_template_close(ChatTemplate *template); /* takes NULL */

typedef struct {
    const json_t *messages;
    const json_t *arguments; /* NULL, or more of the template's variables, such as "tools" */
    bool adds_generation_prompt;
} Chat;

/* Appends the text, which has its special tokens. Unless `turns` is NULL, appends a TextSpan to it
 * for each part that the assistant says. */
bool chat_template_render(ChatTemplate *template, Chat chat, Bytes *text, Bytes *turns,
                          Error *error);

#endif
