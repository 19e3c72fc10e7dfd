/* The first release kept no manifest, so its files are recognised by what it left beside them. */
#ifndef PACKTRAIN_RUN_MANIFEST_MIGRATION_H
#define PACKTRAIN_RUN_MANIFEST_MIGRATION_H

#include "run/manifest.h"

/* Fills an empty manifest. A file that may well be the user's is listed as changed. */
void manifest_migrate(Manifest *manifest);

#endif
