/* Private to src/report: report.html and README.md on disk. Neither replaces a user's file. */
#ifndef PACKTRAIN_REPORT_PAPERS_H
#define PACKTRAIN_REPORT_PAPERS_H

#include <jansson.h>

#include "base/bytes.h"

#define REPORT_FILE "report.html"
#define CARD_FILE "README.md"

/* Removes the temporary files of a run that was killed as it wrote. */
void papers_sweep(const char *folder);

/* Whether the folder has a report.html that we did not write. Otherwise `memo` becomes a new
 * reference to what was saved with the report, or NULL. */
bool papers_find_foreign_report(const char *folder, json_t **memo);

/* `memo` is an object for a later start of the run. It is appended to `html` as a comment. */
bool papers_save_report(const char *folder, Bytes *html, const json_t *memo, Error *error);

/* Whether the folder has a README.md that we did not write, or that has been edited. */
bool papers_find_foreign_card(const char *folder);

/* Appends to `markdown` the seal by which it will be known. */
bool papers_save_card(const char *folder, Bytes *markdown, Error *error);

#endif
