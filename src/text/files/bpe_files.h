/* vocab.json and merges.txt, the older files of a BPE tokenizer. */
#ifndef PACKTRAIN_TEXT_BPE_FILES_H
#define PACKTRAIN_TEXT_BPE_FILES_H

#include "text/files/folder.h"

/* A new "model" of a tokenizer.json with the checked "vocab" and "merges", and nothing else. */
json_t *bpe_files_read(const TokenizerFolder *folder, Error *error);

#endif
