/* packtrain's C interface. A job is one command: a task and its flags.
 *
 *     packtrain_job *job = packtrain_job_new();
 *     packtrain_job_set_task(job, "ner");
 *     packtrain_job_set(job, "model_name_or_path", "distilbert-base-uncased");
 *     packtrain_job_set(job, "train_file", "train.conll");
 *     if (packtrain_job_run(job) != PACKTRAIN_OK) {
 *         fprintf(stderr, "%s\n", packtrain_job_error(job));
 *     }
 *     packtrain_job_free(job);
 *
 * The library writes only to the streams that it is given, and never exits. Use a job from one
 * thread at a time. Strings passed in are copied; those returned belong to the job and last until
 * the next call on it.
 *
 * While a plugin starts, the process's stderr is held back. What was written to it meanwhile
 * appears only if the start fails. With log_level set to debug or detail, nothing is held back. */
#ifndef PACKTRAIN_H
#define PACKTRAIN_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PACKTRAIN_API __attribute__((visibility("default")))

/* Also the command line's exit status. */
typedef enum {
    PACKTRAIN_OK = 0,
    PACKTRAIN_FAILED = 1,    /* the machine, the network or a device failed */
    PACKTRAIN_BAD_INPUT = 2, /* a flag or a file is wrong */
    PACKTRAIN_STOPPED = 3    /* by packtrain_job_stop, with the work saved */
} packtrain_status;

typedef struct packtrain_job packtrain_job;

/* Such as "0.1.0". */
PACKTRAIN_API const char *packtrain_version(void);

/* With every flag at its default. NULL when memory runs out. */
PACKTRAIN_API packtrain_job *packtrain_job_new(void);

/* Takes NULL. */
PACKTRAIN_API void packtrain_job_free(packtrain_job *job);

/* A task's name, such as "ner", or the path of the script that it replaces. A job without a task
 * takes the one that its model was fine-tuned for. */
PACKTRAIN_API packtrain_status packtrain_job_set_task(packtrain_job *job, const char *task);

/* Sets one flag, named without its dashes, from its text. NULL restores the default. */
PACKTRAIN_API packtrain_status packtrain_job_set(packtrain_job *job, const char *name,
                                                 const char *value);

/* Sets flags from command-line arguments, of which the first may be a .json file of flags. */
PACKTRAIN_API packtrain_status packtrain_job_parse(packtrain_job *job, int count,
                                                   const char *const *arguments);

/* Where notes, warnings and progress go: a bar on a terminal, plain lines elsewhere. With NULL,
 * which is the default, the job is silent. */
PACKTRAIN_API void packtrain_job_report_to(packtrain_job *job, FILE *stream);

/* Trains, evaluates and predicts as the flags say, and fills output_dir. An unfinished run there is
 * resumed. */
PACKTRAIN_API packtrain_status packtrain_job_run(packtrain_job *job);

/* Asks a job that is training to save a checkpoint and return PACKTRAIN_STOPPED. Any thread or a
 * signal handler may call it. Returns 1 if the job is training, so that it pays to wait. With 0
 * there is no work to lose; a run that has yet to train then stops when it gets there. */
PACKTRAIN_API int packtrain_job_stop(packtrain_job *job);

/* Plans and compiles that run without weights, for the devices or for the flag "target", and writes
 * what it would take: as text, or as JSON with the flag "json". It succeeds even if nothing fits.
 */
PACKTRAIN_API packtrain_status packtrain_job_plan(packtrain_job *job, FILE *out);

/* Writes a line of JSON for each example of the first data file that the flags name. */
PACKTRAIN_API packtrain_status packtrain_job_inspect(packtrain_job *job, FILE *out);

/* Writes what hardware, plugins and devices there are, and checks the devices that the flags select
 * against known answers. Fails if they do not start or a check fails. The text holds no secrets. */
PACKTRAIN_API packtrain_status packtrain_job_devices(packtrain_job *job, FILE *out);

/* Installs the plugin for "cpu", "tpu" or "cuda" into the user's cache, with `python3 -m pip`. */
PACKTRAIN_API packtrain_status packtrain_job_setup(packtrain_job *job, const char *platform);

/* Writes the flags of the job's task, or of all tasks. */
PACKTRAIN_API packtrain_status packtrain_job_help(packtrain_job *job, FILE *out);

/* The last run's results as a JSON object, with the keys of all_results.json; "{}" before one. */
PACKTRAIN_API const char *packtrain_job_results(const packtrain_job *job);

/* Why the last call failed, or "". */
PACKTRAIN_API const char *packtrain_job_error(const packtrain_job *job);

#ifdef __cplusplus
}
#endif

#endif
