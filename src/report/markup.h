/* Private to src/report: users' text as plain text in each language that we write, and numbers as
 * people read them. Every function takes NULL for an empty text. */
#ifndef PACKTRAIN_REPORT_MARKUP_H
#define PACKTRAIN_REPORT_MARKUP_H

#include "base/bytes.h"

/* For content and for quoted attributes. Control characters, but for line ends and tabs, show as
 * \xNN. */
void markup_html(Bytes *out, const char *text);

/* On one line of a paragraph, heading or table cell. */
void markup_markdown(Bytes *out, const char *text);

/* One word for bash, on one line. */
void markup_shell(Bytes *out, const char *text);

typedef struct {
    char text[40];
} Figure;

/* These give a dash for what is not finite. */
Figure figure_of(double value);      /* "0.9132", "27.31", "5e-5" */
Figure figure_count(double count);   /* "12,500" */
Figure figure_short(double value);   /* "12.5k", "0.25", "5e-5" */
Figure figure_duration(double time); /* of seconds: "4.2 s", "1 h 05 min" */

#endif
