/* Unicode's normal forms NFD, NFKD, NFC and NFKC. */
#ifndef PACKTRAIN_TEXT_NORMAL_FORMS_H
#define PACKTRAIN_TEXT_NORMAL_FORMS_H

#include "text/pipeline/piece.h"

typedef struct {
    bool is_compatible; /* K */
    bool composes;      /* C */
} NormalForm;

void normal_form_apply(NormalForm form, Rewrite *rewrite);

#endif
