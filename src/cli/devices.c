/* packtrain devices FLAGS */
#include "commands.h"

packtrain_status command_devices(packtrain_job *job, Arguments arguments) {
    Arguments flags = arguments_after(arguments, 1);
    packtrain_status status = packtrain_job_parse(job, flags.count, flags.words);
    return status == PACKTRAIN_OK ? packtrain_job_devices(job, stdout) : status;
}
