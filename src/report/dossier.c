#include "report/dossier.h"

#include <stdlib.h>

struct Dossier {
    Listener warnings;
};

Dossier *dossier_new(DossierSettings settings, Listener warnings) {
    (void)settings;
    Dossier *dossier = calloc(1, sizeof *dossier);
    if (dossier)
        dossier->warnings = warnings;
    return dossier;
}

Listener dossier_listener(Dossier *dossier) {
    return (Listener){.context = dossier};
}

void dossier_free(Dossier *dossier) {
    free(dossier);
}
