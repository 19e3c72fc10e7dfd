#include <stdbool.h>
#include <string.h>

#include "commands.h"

packtrain_status usage_error(const char *message) {
    fprintf(stderr, "error: %s\n", message);
    return PACKTRAIN_BAD_INPUT;
}

static bool asks_for_help(Arguments arguments) {
    for (int i = 0; i < arguments.count; i++) {
        if (strcmp(arguments.words[i], "--help") == 0 || strcmp(arguments.words[i], "-h") == 0) {
            return true;
        }
    }
    return strcmp(arguments.words[0], "help") == 0;
}

static packtrain_status dispatch(packtrain_job *job, Arguments arguments) {
    if (arguments.count > 0 && strcmp(arguments.words[0], "-u") == 0) { /* Python's "unbuffered" */
        arguments = arguments_after(arguments, 1);
    }
    if (arguments.count == 0) {
        return usage_error(
            "name a command, as in `packtrain ner FLAGS`; `packtrain --help` lists them");
    }
    const char *name = arguments.words[0];
    const char *slash = strrchr(name, '/');
    if (asks_for_help(arguments)) {
        return command_help(job, arguments);
    }
    if (strcmp(name, "--version") == 0) {
        printf("packtrain %s\n", packtrain_version());
        return PACKTRAIN_OK;
    }
    if (name[0] == '-') {
        return usage_error("the command comes before the flags, as in `packtrain ner FLAGS`; "
                           "`packtrain --help` lists the commands");
    }
    if (strcmp(name, "plan") == 0) {
        return command_plan(job, arguments);
    }
    if (strcmp(name, "predict") == 0) {
        return command_predict(job, arguments);
    }
    if (strcmp(name, "inspect") == 0) {
        return command_inspect(job, arguments);
    }
    if (strcmp(name, "devices") == 0) {
        return command_devices(job, arguments);
    }
    if (strcmp(name, "setup") == 0) {
        return command_setup(job, arguments);
    }
    if (strcmp(slash ? slash + 1 : name, "xla_spawn.py") == 0) {
        return command_launcher(job, arguments);
    }
    return command_task(job, arguments);
}

int main(int argc, char **argv) {
    packtrain_job *job = packtrain_job_new();
    if (!job) {
        fputs("error: out of memory\n", stderr);
        return PACKTRAIN_FAILED;
    }
    packtrain_job_report_to(job, stderr);
    signals_watch(job);
    python_offer(job);
    packtrain_status status = dispatch(job, (Arguments){(const char *const *)argv + 1, argc - 1});
    if (status != PACKTRAIN_OK && packtrain_job_error(job)[0]) {
        fprintf(stderr, "%s: %s\n", status == PACKTRAIN_STOPPED ? "warning" : "error",
                packtrain_job_error(job));
    }
    python_dismiss();
    signals_conclude();
    packtrain_job_free(job);
    if (status == PACKTRAIN_OK && fflush(stdout) != 0) {
        perror("error: cannot write the output");
        return PACKTRAIN_FAILED;
    }
    return (int)status;
}
