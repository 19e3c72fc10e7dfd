/* The adapter of a run: the one that --model_name_or_path names, or a new one for --use_peft. */
#ifndef PACKTRAIN_RUN_OPEN_ADAPTER_H
#define PACKTRAIN_RUN_OPEN_ADAPTER_H

#include "model/model.h"
#include "options/options.h"

/* The repo of a stored adapter's base. The request's name and revision are not used. */
Repo *adapter_open_base(Adapter *adapter, RepoRequest request, Error *error);

/* Checks the flags against the model's stored adapter, or gives it the new one that they ask for.
 */
bool adapter_follow_flags(Model *model, const Options *options, bool trains, Error *error);

/* For an adapter that is trained with --config_overrides. Dropout changes no prediction. */
void adapter_warn_of_overrides(const Model *model, const Options *options, Listener listener);

#endif
