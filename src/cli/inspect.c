/* packtrain inspect TASK FLAGS */
#include "commands.h"

packtrain_status command_inspect(packtrain_job *job, Arguments arguments) {
    if (arguments.count < 2 || arguments.words[1][0] == '-') {
        return usage_error("inspect needs a task, as in `packtrain inspect ner --train_file FILE`");
    }
    Arguments flags = arguments_after(arguments, 2);
    packtrain_status status = packtrain_job_set_task(job, arguments.words[1]);
    status = status == PACKTRAIN_OK ? packtrain_job_parse(job, flags.count, flags.words) : status;
    return status == PACKTRAIN_OK ? packtrain_job_inspect(job, stdout) : status;
}
