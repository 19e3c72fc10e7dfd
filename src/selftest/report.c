#include "selftest/report.h"

#include <errno.h>
#include <string.h>

#include "base/strings.h"
#include "device/inventory.h"
#include "selftest/selftest.h"

static const struct {
    const char *name;
    bool (*run)(const Devices *devices, Bytes *finding, Error *error);
    bool needs_several;
} CHECKS[] = {
    {"transfers", selftest_transfers, false},    {"layouts", selftest_layouts, false},
    {"collectives", selftest_collectives, true}, {"training", selftest_training, false},
    {"products", selftest_products, false},
};

typedef struct {
    FILE *out;
    Bytes text; /* not yet written */
    int cause;  /* of the first failed write */
} Report;

/* At once, so that a hang or a crash shows where it was. The home folder, which is often named
 * after its user, becomes ~. */
static void flush(Report *report) {
    const char *home = string_from_environment("HOME");
    size_t size = home ? strlen(home) : 0;
    while (size > 0 && home[size - 1] == '/') {
        size--;
    }
    const char *text = bytes_text(&report->text);
    for (const char *next = text; *next; next++) {
        if (size > 0 && next > text && strchr(" =", next[-1]) && strncmp(next, home, size) == 0 &&
            next[size] == '/') {
            fputc('~', report->out);
            next += size;
        }
        fputc(*next, report->out);
    }
    bytes_truncate(&report->text, 0);
    if ((fflush(report->out) != 0 || ferror(report->out)) && !report->cause) {
        report->cause = errno ? errno : EIO;
    }
}

static Devices *open_devices(DeviceRequest request, Report *report, Error *error) {
    Devices *devices = devices_open(request, error);
    inventory_loaded(request.plugin, &report->text);
    if (!devices) {
        bytes_printf(&report->text, "  FAILED: %s\n", error->message);
        return NULL;
    }
    inventory_devices(devices, &report->text);
    Reason reason = hardware_passed_over(devices_platform(devices));
    if (request.platform == PLATFORM_COUNT && !request.plugin && reason.text[0]) {
        bytes_printf(&report->text, "  Chosen because %s\n", reason.text);
    }
    return devices;
}

static bool run_checks(const Devices *devices, Report *report, Error *error) {
    Bytes failed = {0};
    bool ok = true;
    bytes_printf(&report->text, "\nChecks\n");
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++) {
        bytes_printf(&report->text, "  %-12s ", CHECKS[i].name);
        flush(report);
        Bytes finding = {0};
        Error cause;
        if (CHECKS[i].needs_several && devices_count(devices) == 1) {
            bytes_printf(&report->text, "skipped: there is one device\n");
        } else if (CHECKS[i].run(devices, &finding, &cause)) {
            bytes_printf(&report->text, "ok: %s\n", bytes_text(&finding));
        } else {
            bytes_printf(&report->text, "FAILED: %s\n", cause.message);
            bytes_printf(&failed, "%s%s", ok ? "" : ", ", CHECKS[i].name);
            ok = false;
        }
        bytes_free(&finding);
    }
    if (!ok) {
        error_set(
            error, ERROR_RUN,
            "the %s failed these checks: %s; do not trust a run on it, and put the whole output "
            "into a bug report",
            platform_title(devices_platform(devices)), bytes_text(&failed));
    }
    bytes_free(&failed);
    return ok;
}

bool selftest_report(DeviceRequest request, FILE *out, Error *error) {
    Report report = {.out = out};
    inventory_machine(&report.text);
    bytes_printf(&report.text, "\nDevices\n");
    flush(&report);
    Devices *devices = open_devices(request, &report, error);
    bool ok = devices && run_checks(devices, &report, error);
    flush(&report);
    devices_close(devices);
    ok = ok && (!report.text.failed || FAIL_MEMORY(error)) &&
         (!report.cause || FAIL_RUN(error, "cannot write the output: %s", strerror(report.cause)));
    bytes_free(&report.text);
    return ok;
}
