/* packtrain predict FLAGS: the model tells the task. */
#include "commands.h"

packtrain_status command_predict(packtrain_job *job, Arguments arguments) {
    packtrain_status status = packtrain_job_set(job, "do_predict", "true");
    return status == PACKTRAIN_OK ? run_with_flags(job, arguments_after(arguments, 1)) : status;
}
