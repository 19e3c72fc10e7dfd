/* Web addresses. Only http and https count as such. */
#ifndef PACKTRAIN_NET_URL_H
#define PACKTRAIN_NET_URL_H

#include "base/bytes.h"

/* "https://host:443". Unlike a whole address it holds no password or signature, so messages may
 * show it. */
typedef struct {
    char text[300];
} Origin;

/* False when `url` is not a web address. */
bool url_origin(const char *url, Origin *origin);

/* Appends `text` percent-encoded, but for letters, digits, "-._~" and the characters of `kept`. */
void url_append_escaped(Bytes *url, const char *text, const char *kept);

#endif
