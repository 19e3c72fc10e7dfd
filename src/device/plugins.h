/* The places where plugins get installed. Nothing here loads one. */
#ifndef PACKTRAIN_DEVICE_PLUGINS_H
#define PACKTRAIN_DEVICE_PLUGINS_H

#include "device/hardware.h"

typedef struct {
    Path path;
    char package[96];   /* such as "libtpu 0.0.17"; empty if pip did not put it there */
    int cuda;           /* 12 or 13 for a GPU's plugin, if its folder tells; otherwise 0 */
    bool has_libraries; /* NVIDIA's wheels lie beside it */
} PluginFile;

const char *plugin_file_name(Platform platform);

/* Appends a PluginFile for each different file, the preferred ones first. */
void plugins_list(Platform platform, Bytes *files);

/* Likewise, but only from one folder of Python packages. */
void plugins_list_in(Platform platform, const char *packages, Bytes *files);

/* The folder of packages that `packtrain setup` fills. */
bool plugins_cache_folder(Platform platform, Path *folder, Error *error);

#endif
