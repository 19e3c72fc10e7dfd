/* What is kept of a validation or test sentence, to find it again among the targets. */
#include <string.h>

#include "base/sizes.h"
#include "task/ner/ner.h"

/* As in Transformers' script, tokens at -100 get no prediction, unless all of them are. */
static void describe_tokens(Word *words, Sentence sentence) {
    Example row = framed_example(&sentence.tokens->framed);
    size_t silent = 0;
    for (size_t i = 0; i < row.length; i++) {
        const char *tag = json_string_value(json_array_get(sentence.tags, i));
        words[i].token = row.tokens[i];
        words[i].is_silent = tag && tag_is_ignored(tag);
        silent += words[i].is_silent;
    }
    for (size_t i = 0; silent == row.length && i < row.length; i++) {
        words[i].is_silent = false;
    }
}

bool ner_align(Ner *ner, Split split, Sentence sentence, const Pieces *pieces, Error *error) {
    Alignment *alignment = &ner->alignments[split];
    if (alignment->words.failed) {
        return FAIL_MEMORY(error);
    }
    size_t words = sentence_word_count(sentence);
    size_t earlier = BYTES_COUNT(&alignment->sentences, SentenceEntry);
    SentenceEntry last = earlier ? BYTES_ITEMS(&alignment->sentences, SentenceEntry)[earlier - 1]
                                 : (SentenceEntry){0};
    size_t first_target = last.first_target + last.target_count;
    size_t targets = examples_target_count(&ner->examples[split]) - first_target;
    SentenceEntry entry = {.line = sentence.record->line,
                           .first_word = BYTES_COUNT(&alignment->words, Word) - words,
                           .word_count = words,
                           .first_target = first_target,
                           .target_count = targets,
                           .text_start = alignment->texts.size,
                           .is_tokenized = sentence.tokens != NULL};
    BYTES_PUSH(&alignment->sentences, SentenceEntry, entry);
    if (sentence.tokens) {
        describe_tokens(BYTES_ITEMS(&alignment->words, Word) + entry.first_word, sentence);
    }
    for (size_t i = 0; sentence.tags && i < json_array_size(sentence.words); i++) {
        const char *word = json_string_value(json_array_get(sentence.words, i));
        bytes_append(&alignment->texts, word, strlen(word) + 1);
    }
    alignment->longest =
        larger(alignment->longest, pieces->frame.before_count + BYTES_COUNT(&pieces->ids, int32_t) +
                                       pieces->frame.after_count);
    return alignment->sentences.failed || alignment->texts.failed ? FAIL_MEMORY(error) : true;
}
