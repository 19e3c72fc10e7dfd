/* Stored tokenizers and what Transformers makes of them; see tests/references/tokenizer.py. */
#ifndef PACKTRAIN_TESTS_TEXT_SAMPLES_H
#define PACKTRAIN_TESTS_TEXT_SAMPLES_H

#include <jansson.h>

#include "support/support.h"
#include "text/tokenizer.h"

/* A new reference to a file of tests/fixtures/text. */
json_t *sample_read(const char *name);

/* A new array of the cases of all files, each with its "texts". */
json_t *sample_cases(void);

/* The borrowed files of the case with this name. */
json_t *sample_files(json_t *cases, const char *name);

/* Writes an object from names to texts into a new scratch folder, and returns its path. The text
 * of a SentencePiece model is Base64. */
const char *sample_folder(json_t *files);

/* Fails the test when the folder does not load. */
Tokenizer *sample_load(const char *folder);

/* Frees `ids`. A failure gives the "name" of the reference, `what` and `index`. */
void sample_check_ids(Bytes *ids, const json_t *expected, json_t *reference, const char *what,
                      size_t index);

/* Checks that the "texts" of a reference give its "ids" or, as `words`, its "word_ids". */
void sample_check_texts(const Tokenizer *tokenizer, json_t *reference, bool words);

void sample_check_decoded(const Tokenizer *tokenizer, const Bytes *ids, bool tidy,
                          const char *expected, size_t size);

/* Checks the "decodings" of a reference: rows of ids, their text and their tidy text. */
void sample_check_decodings(const Tokenizer *tokenizer, json_t *references);

/* Checks each case of a sample as it is loaded, and again once it is saved in place. */
void sample_check_before_and_after_saving(const char *name,
                                          void (*check)(const Tokenizer *, json_t *reference));

#endif
