/* Numbers in files and messages have a decimal point, whatever program embeds the library. */
#ifndef PACKTRAIN_BASE_PLAIN_LOCALE_H
#define PACKTRAIN_BASE_PLAIN_LOCALE_H

#include <locale.h>

/* Gives this thread the "C" locale. Returns the one that it had, for uselocale to restore. */
locale_t plain_locale_use(void);

#endif
