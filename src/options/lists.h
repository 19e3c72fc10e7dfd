/* Private to src/options: the items of LIST flags. */
#ifndef PACKTRAIN_OPTIONS_LISTS_H
#define PACKTRAIN_OPTIONS_LISTS_H

#include "options/options.h"

/* Whether it is an array of one string or more. */
bool lists_has_only_strings(const json_t *array);

bool lists_check_labels(const Options *options, Error *error);

/* Tells what of --report_to and --logging_dir has no effect. */
void lists_report_integrations(const Options *options, Listener listener);

/* Whether --report_to has this very name. */
bool lists_reports_to(const Options *options, const char *service);

#endif
