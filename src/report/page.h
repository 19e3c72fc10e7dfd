/* Private to src/report: the text of report.html. */
#ifndef PACKTRAIN_REPORT_PAGE_H
#define PACKTRAIN_REPORT_PAGE_H

#include "base/bytes.h"
#include "report/curves.h"

/* By this, in its first lines, a report is known as ours. */
#define PAGE_MARK "<meta name=\"generator\" content=\"packtrain\">"

typedef struct {
    json_t *state;        /* of the last EVENT_STATE */
    const Curves *curves; /* which may be ahead of it */
    const char *title;    /* NULL for the folder's name */
    double age;           /* of the state, in seconds */
} Page;

void page_write(const Page *page, Bytes *out);

/* Its parts. */
void page_style(Bytes *out);
void page_curves(const Page *page, Bytes *out);
void page_folds(const Page *page, Bytes *out);
void page_findings(const Page *page, Bytes *out);

bool page_is_live(const Page *page);

/* The updates that are done. */
double page_step(const Page *page);

/* Users' text as an element's content, in its own direction, which it cannot impose on the rest. */
void page_text(Bytes *out, const char *text);

#endif
