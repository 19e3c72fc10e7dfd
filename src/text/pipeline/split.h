/* The stages that cut a piece without changing it. */
#ifndef PACKTRAIN_TEXT_SPLIT_H
#define PACKTRAIN_TEXT_SPLIT_H

#include "text/pipeline/pattern.h"
#include "text/pipeline/stage.h"

/* What becomes of a match. */
typedef enum {
    SPLIT_REMOVED,
    SPLIT_ISOLATED,
    SPLIT_MERGED_WITH_PREVIOUS,
    SPLIT_MERGED_WITH_NEXT,
    SPLIT_CONTIGUOUS, /* isolated, together with the matches that it touches */
} SplitBehavior;

/* The settings of the first two stages below. */
typedef struct {
    SplitBehavior behavior;
    bool inverts; /* the parts between the matches count as the matches */
    Pattern pattern;
    unsigned classes;
} Split;

StageFunction split_at_pattern;
StageFunction split_at_classes; /* each character that has one of the classes is a match */

/* At white space, which is dropped, and around each sign of punctuation. */
StageFunction split_as_bert;

#endif
