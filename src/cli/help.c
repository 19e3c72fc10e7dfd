/* packtrain [TASK] --help */
#include "commands.h"

static const char USAGE[] =
    "Fine-tunes BERT and DistilBERT on a TPU, GPU or CPU, with the flags of Hugging Face's "
    "scripts.\n"
    "\n"
    "Usage:\n"
    "  packtrain ner FLAGS               Train, evaluate and predict token tags\n"
    "  packtrain ner ARGS.json [FLAGS]   The same, with flags from a file\n"
    "  packtrain [xla_spawn.py --num_cores N] run_ner.py FLAGS\n"
    "                                    The same, as a command that had `python` in front\n"
    "  packtrain predict FLAGS           Tag --test_file with a fine-tuned model\n"
    "  packtrain inspect ner FLAGS       Print each example as it is read, as JSON\n"
    "  packtrain --version\n"
    "\n"
    "Example:\n"
    "  packtrain ner --model_name_or_path distilbert-base-uncased --train_file train.conll \\\n"
    "    --validation_file dev.conll --do_train --do_eval --output_dir out\n"
    "\n";

packtrain_status command_help(packtrain_job *job, Arguments arguments) {
    /* If neither word is a task, the job has none, and all flags are shown. */
    for (int i = 0; i < 2 && i < arguments.count; i++) {
        packtrain_job_set_task(job, arguments.words[i]);
    }
    fputs(USAGE, stdout);
    return packtrain_job_help(job, stdout);
}
