/* packtrain inspect TASK FLAGS */
#include "commands.h"

packtrain_status command_inspect(packtrain_job *job, Arguments arguments) {
    if (arguments.count < 2 || arguments.words[1][0] == '-') {
        return usage_error("inspect needs a task, as in `packtrain inspect ner --train_file FILE`");
    }
    packtrain_status status = take_task_and_flags(job, arguments_after(arguments, 1));
    return status == PACKTRAIN_OK ? packtrain_job_inspect(job, stdout) : status;
}
