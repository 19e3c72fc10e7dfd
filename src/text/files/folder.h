/* A tokenizer's files, held in memory so that saving needs nothing of the source folder. */
#ifndef PACKTRAIN_TEXT_FOLDER_H
#define PACKTRAIN_TEXT_FOLDER_H

#include <jansson.h>

#include "base/bytes.h"
#include "base/error.h"
#include "text/common/unicode.h"
#include "text/files/names.h"

/* Indexes of TOKENIZER_FILES. */
typedef enum {
    FILE_TOKENIZER_JSON,
    FILE_SETTINGS,
    FILE_SPECIAL_TOKENS,
    FILE_ADDED_TOKENS,
    FILE_VOCABULARY,
    FILE_BPE_VOCABULARY,
    FILE_MERGES,
    FILE_SENTENCEPIECE,
    FILE_T5_SENTENCEPIECE,
    FILE_DEBERTA_SENTENCEPIECE,
    FILE_SOURCE_SENTENCEPIECE,
    FILE_TARGET_SENTENCEPIECE,
    FILE_CHAT_TEMPLATE,
    FILE_MODEL_CONFIG, /* read for the tokenizer's class; the model owns it, so it is not saved */
    FILE_COUNT,
} TokenizerFile;

typedef struct {
    const char *path;          /* borrowed */
    Bytes content[FILE_COUNT]; /* `data` is NULL for an absent file */
    json_t *json[FILE_COUNT];  /* NULL for an absent file and for one that is not JSON */
} TokenizerFolder;

/* Free the folder after a failure too. */
bool tokenizer_folder_read(TokenizerFolder *folder, const char *path, Error *error);
void tokenizer_folder_free(TokenizerFolder *folder);

/* Adds one file, if it is present, to a folder that has its path. */
bool tokenizer_folder_read_file(TokenizerFolder *folder, TokenizerFile file, Error *error);

/* Drops the parsed files and the path, and keeps the content. */
void tokenizer_folder_trim(TokenizerFolder *folder);

/* Puts the file's path in front of the message, and yields false. */
bool tokenizer_folder_blame(const TokenizerFolder *folder, TokenizerFile file, Error *error);

/* Gives `take` each line of a text file, as valid UTF-8 without the newline, and its index. A
 * failure gets the file and the line. */
typedef bool TakeLine(void *context, Text line, size_t index, Error *error);
bool tokenizer_folder_lines(const TokenizerFolder *folder, TokenizerFile file, TakeLine *take,
                            void *context, Error *error);

/* Replaces a file's content, in memory. An unchanged description keeps its bytes. */
bool tokenizer_folder_set(TokenizerFolder *folder, TokenizerFile file, json_t *value, Error *error);

/* Writes the present files and removes the absent ones, which would be another tokenizer's. */
bool tokenizer_folder_write(const TokenizerFolder *folder, const char *path, Error *error);

#endif
