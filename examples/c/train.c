/* Fine-tunes a tagger and predicts with it.
 *
 *     cc train.c $(pkg-config --cflags --libs packtrain) -o train
 *     ./train MODEL TRAIN_FILE TEST_FILE OUTPUT_DIR
 */
#include <packtrain.h>
#include <stdio.h>

static packtrain_reply show(void *context, packtrain_event_kind kind, packtrain_event *event) {
    if (kind == PACKTRAIN_EVENT_LOG) {
        fprintf(context, "epoch %g: loss %.4f\n", packtrain_event_number(event, "epoch"),
                packtrain_event_number(event, "loss"));
    } else if (kind == PACKTRAIN_EVENT_WARNING) {
        fprintf(stderr, "warning: %s\n", packtrain_event_text(event, "text"));
    }
    return PACKTRAIN_CONTINUE;
}

int main(int argc, char **argv) {
    packtrain_job *job = argc == 5 ? packtrain_job_new() : NULL;
    if (!job) {
        fputs("usage: train MODEL TRAIN_FILE TEST_FILE OUTPUT_DIR\n", stderr);
        return 2;
    }
    packtrain_job_on_event(job, show, stdout);
    /* Each call gives PACKTRAIN_OK, which is 0, or leaves a message. */
    int failed = packtrain_job_set_task(job, "ner") ||
                 packtrain_job_set(job, "model_name_or_path", argv[1]) ||
                 packtrain_job_set(job, "train_file", argv[2]) ||
                 packtrain_job_set(job, "output_dir", argv[4]) ||
                 packtrain_job_set(job, "logging_strategy", "epoch") || packtrain_job_run(job) ||
                 packtrain_job_predict(job, NULL, argv[3]);
    if (failed) {
        fprintf(stderr, "error: %s\n", packtrain_job_error(job));
    } else {
        printf("%g predictions are in %s/predictions.jsonl\n",
               packtrain_job_result(job, "predict_samples"), argv[4]);
    }
    packtrain_job_free(job);
    return failed;
}
