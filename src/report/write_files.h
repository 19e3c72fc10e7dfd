/* Private to src/report: report.html and README.md on disk. Neither replaces a user's file. */
#ifndef PACKTRAIN_REPORT_WRITE_FILES_H
#define PACKTRAIN_REPORT_WRITE_FILES_H

#include <jansson.h>

#include "base/bytes.h"

#define REPORT_FILE "report.html"
#define CARD_FILE "README.md"

/* Removes the temporary files of a run that was killed as it wrote. */
void write_files_remove_temporary(const char *folder);

/* Whether the folder has a report.html that we did not write. Otherwise `resume_data` becomes a new
 * reference to what was saved with the report, or NULL. */
bool write_files_find_foreign_report(const char *folder, json_t **resume_data);

/* `resume_data` is an object for a later start of the run. It is appended to `html` as a comment.
 */
bool write_files_report(const char *folder, Bytes *html, const json_t *resume_data, Error *error);

/* Whether the folder has a README.md that we did not write, or that has been edited. */
bool write_files_find_foreign_card(const char *folder);

/* Appends to `markdown` the checksum by which it will be known. */
bool write_files_card(const char *folder, Bytes *markdown, Error *error);

/* Unless it is the user's. */
void write_files_remove_card(const char *folder);

#endif
