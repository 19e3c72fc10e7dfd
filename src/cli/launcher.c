/* packtrain xla_spawn.py [--num_cores N] SCRIPT FLAGS. Nothing is spawned: one process drives
 * all cores. */
#include <string.h>

#include "commands.h"

packtrain_status command_launcher(packtrain_job *job, Arguments arguments) {
    int script = 1;
    while (script < arguments.count && arguments.words[script][0] == '-') {
        script += strchr(arguments.words[script], '=') ? 1 : 2;
    }
    if (script >= arguments.count) {
        return usage_error(
            "xla_spawn.py needs a script, as in `xla_spawn.py --num_cores 8 run_ner.py FLAGS`");
    }
    packtrain_status status =
        packtrain_job_set(job, "tpu_num_cores", "1"); /* the launcher's default */
    status =
        status == PACKTRAIN_OK ? packtrain_job_parse(job, script - 1, arguments.words + 1) : status;
    return status == PACKTRAIN_OK ? command_task(job, arguments_after(arguments, script)) : status;
}
