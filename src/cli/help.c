/* packtrain [TASK] --help */
#include "commands.h"

static const char INTRODUCTION[] =
    "Trains Transformer models on a TPU, GPU or CPU, with the flags of Hugging Face's example\n"
    "scripts.\n"
    "\n"
    "Usage:\n";

static const char COMMANDS[] =
    "  packtrain TASK ARGS.json [FLAGS]  With flags from a file\n"
    "  packtrain [xla_spawn.py --num_cores N] SCRIPT FLAGS\n"
    "                                    A command that had `python` in front: run_ner.py,\n"
    "                                    run_mlm.py, run_classification.py, run_glue.py,\n"
    "                                    run_summarization.py, run_translation.py, run_clm.py\n"
    "                                    or run_qa.py\n"
    "  packtrain plan TASK FLAGS [--target v5e-8] [--json]\n"
    "                                    Memory and time of that run, without running it\n"
    "  packtrain predict FLAGS           Predict --test_file; the model tells the task\n"
    "  packtrain inspect TASK FLAGS      Print each example as it is read, as JSON\n"
    "  packtrain devices [--device D] [--plugin FILE] [--num_devices N]\n"
    "                                    List hardware and plugins, and test the devices\n"
    "  packtrain setup cpu|tpu|cuda      Install that plugin into the user's cache\n"
    "  packtrain TASK --help             Only that task's flags\n"
    "  packtrain --version\n"
    "\n"
    "Example:\n"
    "  packtrain ner --model_name_or_path distilbert-base-uncased --train_file train.conll \\\n"
    "    --validation_file dev.conll --do_train --do_eval --output_dir out\n"
    "\n";

static void list_tasks(void) {
    const char *name = NULL;
    for (int i = 0; (name = packtrain_task_property(i, "name")); i++) {
        char command[32];
        snprintf(command, sizeof command, "%s FLAGS", name);
        printf("  packtrain %-23s %s\n", command, packtrain_task_property(i, "summary"));
    }
}

packtrain_status command_help(packtrain_job *job, Arguments arguments) {
    /* If neither word is a task, the job has none, and all flags are shown. */
    for (int i = 0; i < 2 && i < arguments.count; i++) {
        packtrain_job_set_task(job, arguments.words[i]);
    }
    fputs(INTRODUCTION, stdout);
    list_tasks();
    fputs(COMMANDS, stdout);
    return packtrain_job_help(job, stdout);
}
