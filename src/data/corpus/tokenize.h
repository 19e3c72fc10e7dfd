/* Private to the token cache: from the source's texts to the writer, on all usable cores. */
#ifndef PACKTRAIN_DATA_CORPUS_TOKENIZE_H
#define PACKTRAIN_DATA_CORPUS_TOKENIZE_H

#include "data/corpus/file.h"

/* Only the calling thread reads, writes and tells the listener. Of several errors, it gives the
 * one that comes first in the files. */
bool corpus_tokenize(const CorpusRequest *request, Listener recorder, CorpusExtent extent,
                     CorpusWriter *writer, Error *error);

#endif
