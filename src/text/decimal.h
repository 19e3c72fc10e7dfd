/* Real numbers as the tokenizers package writes and reads them in tokenizer.json. */
#ifndef PACKTRAIN_TEXT_DECIMAL_H
#define PACKTRAIN_TEXT_DECIMAL_H

#include "base/bytes.h"

/* Appends the fewest digits that stand for a finite `value`, as a JSON real. */
void decimal_write(Bytes *text, double value);

/* What the package makes of those digits. It rounds twice, and so can miss the last bit, which
 * decides between splits of equal score. */
double decimal_read_back(double value);

#endif
