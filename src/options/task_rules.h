/* Private to src/options: the part of options_check that is about one task's flags. */
#ifndef PACKTRAIN_OPTIONS_TASK_RULES_H
#define PACKTRAIN_OPTIONS_TASK_RULES_H

#include "options/options.h"

/* Refuses contradictions and completes the fields that follow from others. `task` may be NULL. */
bool task_rules_check(Options *options, const char *task, Error *error);

/* Tells of the flags that others overrule, and unsets an overruled model_type. */
void task_rules_report(Options *options, const char *task, Listener listener);

/* The part of that check which gives a GLUE task its usual spelling. */
bool task_rules_complete_name(Options *options, const char *task, Error *error);

#endif
