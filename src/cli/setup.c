/* packtrain setup cpu|tpu|cuda */
#include "commands.h"

packtrain_status command_setup(packtrain_job *job, Arguments arguments) {
    if (arguments.count != 2) {
        return usage_error("setup takes one of cpu, tpu and cuda, as in `packtrain setup tpu`");
    }
    return packtrain_job_setup(job, arguments.words[1]);
}
