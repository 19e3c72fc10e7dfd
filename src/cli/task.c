/* packtrain TASK FLAGS, where a script's path may stand for the task. */
#include "commands.h"

packtrain_status take_task_and_flags(packtrain_job *job, Arguments arguments) {
    Arguments flags = arguments_after(arguments, 1);
    packtrain_status status = packtrain_job_set_task(job, arguments.words[0]);
    return status == PACKTRAIN_OK ? packtrain_job_parse(job, flags.count, flags.words) : status;
}

packtrain_status run_with_flags(packtrain_job *job, Arguments flags) {
    packtrain_status status = packtrain_job_parse(job, flags.count, flags.words);
    status = status == PACKTRAIN_OK ? packtrain_job_run(job) : status;
    if (status == PACKTRAIN_OK) {
        puts(packtrain_job_results(job));
    }
    return status;
}

packtrain_status command_task(packtrain_job *job, Arguments arguments) {
    packtrain_status status = packtrain_job_set_task(job, arguments.words[0]);
    return status == PACKTRAIN_OK ? run_with_flags(job, arguments_after(arguments, 1)) : status;
}
