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
 * the next call on it. docs/c-api.md is the manual.
 *
 * While a plugin starts, the process's stderr is held back. What was written to it meanwhile
 * appears only if the start fails. With log_level set to debug or detail, nothing is held back. */
#ifndef PACKTRAIN_H
#define PACKTRAIN_H

#include <stdint.h>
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
    PACKTRAIN_STOPPED = 3    /* by packtrain_job_stop, with any training saved */
} packtrain_status;

typedef struct packtrain_job packtrain_job;

/* Such as "0.1.0". */
PACKTRAIN_API const char *packtrain_version(void);

/* Describes the task at `index`, from 0. The keys are "name", "summary", "input" (which is "text",
 * "text_or_pair", "text_or_chat", "question_and_context" or "words") and "has_labels" ("true" or
 * "false"). NULL past the last task, and for any other key. */
PACKTRAIN_API const char *packtrain_task_property(int index, const char *key);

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

/* Sets flags from the text of a JSON object, such as {"seed": 1, "label_list": ["a", "b"]}. */
PACKTRAIN_API packtrain_status packtrain_job_set_json(packtrain_job *job, const char *flags);

/* Fails if a flag is refused, or does not apply to the job's task, whatever the other flags are. A
 * run checks that too. */
PACKTRAIN_API packtrain_status packtrain_job_check_support(packtrain_job *job);

/* Where notes, warnings and progress go: a bar on a terminal, plain lines elsewhere. With NULL,
 * which is the default, the job is silent. */
PACKTRAIN_API void packtrain_job_report_to(packtrain_job *job, FILE *stream);

/* Trains, evaluates and predicts as the flags say, and fills output_dir. An unfinished run there is
 * resumed. */
PACKTRAIN_API packtrain_status packtrain_job_run(packtrain_job *job);

/* Evaluates a saved model on a file, and trains nothing whatever the flags say. A NULL model is the
 * one that the job has last trained, or else that of its flags; a NULL file is its validation_file.
 * The job's flags stay as they are. */
PACKTRAIN_API packtrain_status packtrain_job_evaluate(packtrain_job *job, const char *model,
                                                      const char *file);

/* The same for prediction, into output_dir/predictions.jsonl. A NULL file is the job's test_file.
 */
PACKTRAIN_API packtrain_status packtrain_job_predict(packtrain_job *job, const char *model,
                                                     const char *file);

/* The same, but it writes the lines of predictions.jsonl to `out` and no file, and the model stays
 * loaded for the next such call. That call keeps whatever its own flags and the model's files still
 * allow. A hub model stays at the commit that was loaded. */
PACKTRAIN_API packtrain_status packtrain_job_predict_loaded(packtrain_job *job, const char *model,
                                                            const char *file, FILE *out);

/* Frees that model and its devices, if there is one. So do packtrain_job_free and the job's other
 * calls that need devices; another job's do not. */
PACKTRAIN_API void packtrain_job_unload(packtrain_job *job);

/* Asks the job's run or plan, or else its next one, to return PACKTRAIN_STOPPED as soon as it can.
 * Training saves a checkpoint first. Any thread, a callback or a signal handler may call it.
 * Returns 1 if the job is training, so that it pays to wait, and 0 if there is no work to lose. */
PACKTRAIN_API int packtrain_job_stop(packtrain_job *job);

/* Plans and compiles that run without weights, for the devices or for the flag "target", and writes
 * what it would take: as text, or as JSON with the flag "json". It succeeds even if nothing fits.
 */
PACKTRAIN_API packtrain_status packtrain_job_plan(packtrain_job *job, FILE *out);

/* Writes a line of JSON for each example of the first data file that the flags name. */
PACKTRAIN_API packtrain_status packtrain_job_inspect(packtrain_job *job, FILE *out);

/* Writes a line of JSON about model_name_or_path, from its configuration alone: "task" (null if it
 * was fine-tuned for none), "model_type" and "labels". */
PACKTRAIN_API packtrain_status packtrain_job_describe_model(packtrain_job *job, FILE *out);

/* Writes what hardware, plugins and devices there are, and checks the devices that the flags select
 * against known answers. Fails if they do not start or a check fails. The text holds no secrets. */
PACKTRAIN_API packtrain_status packtrain_job_devices(packtrain_job *job, FILE *out);

/* Installs the plugin for "cpu", "tpu" or "cuda" into the user's cache, with `python3 -m pip`. */
PACKTRAIN_API packtrain_status packtrain_job_setup(packtrain_job *job, const char *platform);

/* Writes the flags of the job's task, or of all tasks. */
PACKTRAIN_API packtrain_status packtrain_job_help(packtrain_job *job, FILE *out);

/* The last run's results as a JSON object, with the keys of all_results.json; "{}" before one. */
PACKTRAIN_API const char *packtrain_job_results(const packtrain_job *job);

/* One of those results, such as "eval_f1", or NaN if there is no such number. */
PACKTRAIN_API double packtrain_job_result(const packtrain_job *job, const char *name);

/* The flags of the job's task, or of all tasks, as a JSON array of objects: "name", "type",
 * "default" (as text, or null), "help", "works", "secret", "several", and where they apply
 * "aliases", "choices" and "tasks". NULL when memory runs out. */
PACKTRAIN_API const char *packtrain_job_options(packtrain_job *job);

/* Why the last call failed, or "". */
PACKTRAIN_API const char *packtrain_job_error(const packtrain_job *job);

/* Callbacks run on the thread that called the job, which waits for them. Of the job's functions
 * they may call only packtrain_job_stop. What they are given lasts until they return. */

/* Later versions may add kinds and keys; ignore those that you do not know. */
typedef enum {
    PACKTRAIN_EVENT_NOTE = 0,       /* text */
    PACKTRAIN_EVENT_WARNING = 1,    /* text */
    PACKTRAIN_EVENT_PROGRESS = 2,   /* activity, unit, done, total, seconds; in training also loss
                                       and tokens_per_second */
    PACKTRAIN_EVENT_LOG = 3,        /* a row of log_history: step, epoch, and losses or scores */
    PACKTRAIN_EVENT_EVALUATION = 4, /* step, epoch, eval_loss and the other scores */
    PACKTRAIN_EVENT_SAVE = 5, /* step, and the path of a whole checkpoint or the final model */
    PACKTRAIN_EVENT_STEP = 6  /* every update, often one late: step, epoch, loss, grad_norm,
                                 learning_rate, and so far real_tokens, slots and seconds */
} packtrain_event_kind;

typedef enum {
    PACKTRAIN_CONTINUE = 0,
    /* As Trainer's should_training_stop: this update is the last, and the run goes on to save its
     * model, evaluate and predict, and counts as finished. Outside training it means nothing. */
    PACKTRAIN_END_TRAINING = 1
} packtrain_reply;

typedef struct packtrain_event packtrain_event;

typedef packtrain_reply (*packtrain_event_callback)(void *context, packtrain_event_kind kind,
                                                    packtrain_event *event);

/* Replaces the job's event callback; NULL removes it. It gets every event, whatever log_level says,
 * and packtrain_job_report_to works beside it. */
PACKTRAIN_API void packtrain_job_on_event(packtrain_job *job, packtrain_event_callback callback,
                                          void *context);

/* All of an event's values, as a JSON object on one line. */
PACKTRAIN_API const char *packtrain_event_json(packtrain_event *event);

/* One value, or NaN if the event has no such number. */
PACKTRAIN_API double packtrain_event_number(const packtrain_event *event, const char *key);

/* One value, or NULL if the event has no such text. */
PACKTRAIN_API const char *packtrain_event_text(const packtrain_event *event, const char *key);

/* What the model made of a split that has labels, to be scored by a metric of your own. */
typedef struct packtrain_outputs packtrain_outputs;

/* Row-major. Only the library makes one, so later versions may add members at the end. */
typedef struct {
    const void *data;
    const char *type; /* "float32" or "int32", as NumPy names them */
    const int64_t *shape;
    int rank;
} packtrain_array;

/* Returns 0, or anything else to fail the run. Training is then saved first, and can be resumed. */
typedef int (*packtrain_metric_callback)(void *context, packtrain_outputs *outputs);

/* Replaces the job's metric, which is Trainer's compute_metrics; NULL removes it. Its scores join
 * the task's own, and metric_for_best_model can name one. */
PACKTRAIN_API void packtrain_job_on_metric(packtrain_job *job, packtrain_metric_callback callback,
                                           void *context);

/* "eval" or "predict". */
PACKTRAIN_API const char *packtrain_outputs_split(const packtrain_outputs *outputs);

/* "predictions" or "label_ids", with a row for each example, padded with -100; else NULL. */
PACKTRAIN_API const packtrain_array *packtrain_outputs_array(const packtrain_outputs *outputs,
                                                             const char *name);

/* The name of a class or tag, or NULL past the last. */
PACKTRAIN_API const char *packtrain_outputs_label(const packtrain_outputs *outputs, int index);

/* Adds a score, which gets the split as its prefix: "f2" becomes "eval_f2". It replaces the task's
 * score of that name. A name that cannot be used fails this call, and then the run. */
PACKTRAIN_API packtrain_status packtrain_outputs_add_score(packtrain_outputs *outputs,
                                                           const char *name, double value);

/* Gives the reason for the run's error message. Returns 1, for the callback to return. */
PACKTRAIN_API int packtrain_outputs_fail(packtrain_outputs *outputs, const char *reason);

/* For packtrain's Python package alone: the messages may change in any version. A job calls this
 * when its flags name a data set, a Parquet file, a workbook, an upload or wandb. It takes a JSON
 * object, and returns one that lasts until the next call, or NULL if it has failed. */
typedef const char *(*packtrain_python_callback)(void *context, const char *message);
PACKTRAIN_API void packtrain_job_on_python(packtrain_job *job, packtrain_python_callback callback,
                                           void *context);

#ifdef __cplusplus
}
#endif

#endif
