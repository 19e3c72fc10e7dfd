#include "fake/settings.h"

#include <stdlib.h>

#include "base/strings.h"
#include "device/devices.h"

static const char *const FAULT_NAMES[FAULT_COUNT] = {
    [FAULT_NONE] = "",
    [FAULT_COMPILE_FULL] = "compile-full",
    [FAULT_UPLOAD_FULL] = "upload-full",
    [FAULT_UPLOAD_FULL_LATE] = "upload-full-late",
    [FAULT_LAUNCH_FULL] = "launch-full",
    [FAULT_LAUNCH_FULL_LATE] = "launch-full-late",
    [FAULT_LAUNCH_LATE] = "launch-late",
    [FAULT_REPLICA] = "replica",
    [FAULT_HANG] = "hang",
};

static const char *text_of(const char *variable) {
    const char *text = getenv(variable);
    return text ? text : "";
}

int64_t settings_number(const char *variable, int64_t fallback) {
    const char *text = string_from_environment(variable);
    return text ? strtoll(text, NULL, 10) : fallback;
}

bool settings_read(Settings *settings, Error *error) {
    *settings = (Settings){.devices = (int)settings_number("FAKE_TPU_DEVICES", 8),
                           .hosts = (int)settings_number("FAKE_TPU_HOSTS", 1),
                           .host = (int)settings_number("FAKE_TPU_HOST", 0),
                           .memory = settings_number("FAKE_TPU_MEMORY", 0),
                           .hollow = settings_number("FAKE_TPU_HOLLOW", 0) != 0,
                           .fault_at = settings_number("FAKE_TPU_FAULT_AT", 1)};
    while (!string_equal(text_of("FAKE_TPU_FAULT"), FAULT_NAMES[settings->fault])) {
        if (++settings->fault == FAULT_COUNT) {
            return FAIL_INPUT(error, "FAKE_TPU_FAULT names no fault");
        }
    }
    if (settings->devices < 1 || settings->devices > MAX_HOST_DEVICES) {
        return FAIL_INPUT(error, "FAKE_TPU_DEVICES must be 1 to %d", MAX_HOST_DEVICES);
    }
    if (settings->host < 0 || settings->host >= settings->hosts ||
        settings->devices % settings->hosts != 0) {
        return FAIL_INPUT(error, "FAKE_TPU_HOSTS must divide the devices and exceed FAKE_TPU_HOST");
    }
    if (settings->hosts > 1 && !path_is_folder(text_of("FAKE_TPU_FOLDER"))) {
        return FAIL_INPUT(error, "FAKE_TPU_FOLDER is not a folder");
    }
    return path_format(&settings->folder, error, "%s", text_of("FAKE_TPU_FOLDER")) &&
           path_format(&settings->report, error, "%s", text_of("FAKE_TPU_REPORT"));
}

bool settings_inject(const Settings *settings, Fault fault, int64_t number) {
    return settings->fault == fault && number >= settings->fault_at;
}
