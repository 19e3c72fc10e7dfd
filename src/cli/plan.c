/* packtrain plan TASK FLAGS */
#include "commands.h"

packtrain_status command_plan(packtrain_job *job, Arguments arguments) {
    if (arguments.count < 2 || arguments.words[1][0] == '-') {
        return usage_error(
            "plan needs a task, as in `packtrain plan classify FLAGS --target v5e-8`");
    }
    packtrain_status status = take_task_and_flags(job, arguments_after(arguments, 1));
    return status == PACKTRAIN_OK ? packtrain_job_plan(job, stdout) : status;
}
