/* A task turns files into examples, and the model's outputs into losses, scores and predictions. */
#ifndef PACKTRAIN_TASK_TASK_H
#define PACKTRAIN_TASK_TASK_H

#include <stdio.h>

#include "data/examples.h"
#include "model/model.h"
#include "options/options.h"
#include "text/tokenizer.h"

typedef enum { SPLIT_TRAIN, SPLIT_EVAL, SPLIT_PREDICT, SPLIT_COUNT } Split;

typedef struct {
    const char *name;      /* as in the keys of results */
    const char *file_flag; /* without its dashes */
    const char *file;      /* or NULL */
    size_t limit;          /* take only this many examples */
} SplitInfo;

SplitInfo split_info(const Options *options, Split split);

/* Everything is borrowed for the life of the task. */
typedef struct {
    const Options *options;
    Listener listener;
    bool wanted[SPLIT_COUNT];
    Model *model; /* NULL only for inspect, like the tokenizer */
    const Tokenizer *tokenizer;
    size_t max_length;
} TaskSetup;

typedef struct TaskKind TaskKind;

/* The first member of each task's own state. */
typedef struct {
    const TaskKind *kind;
    TaskSetup setup;
    Examples examples[SPLIT_COUNT];
} Task;

/* What the graph makes of the logits. */
typedef struct {
    Tensor losses;  /* [targets]; 0 where there is no label */
    Tensor outputs; /* [targets, output_width], f32: all that scores and predictions need */
} Objective;

struct TaskKind {
    const char *name;
    const char *script; /* that it replaces */
    const Head *head;
    size_t output_width;

    /* Reads the wanted splits, settles the labels and attaches the head to the model. */
    Task *(*open)(TaskSetup setup, Error *error);
    void (*close)(Task *task);

    Objective (*objective)(const Task *task, Tensor logits, Tensor labels);

    /* `outputs` has a row for each target of the split, in input order. */
    bool (*score)(const Task *task, Split split, const float *outputs, json_t *scores,
                  Error *error);
    bool (*write_predictions)(const Task *task, const float *outputs, const char *folder,
                              Error *error);

    /* Writes a JSON object for each example, as read. */
    bool (*inspect)(TaskSetup setup, Split split, FILE *out, Error *error);
};

extern const TaskKind NER_TASK;

/* By a task's name, or by the path of the script that it replaces. */
const TaskKind *task_named(const char *name, Error *error);

/* The task whose head the model was saved with. `name` is the model's, for the message. */
const TaskKind *task_of_model(const Model *model, const char *name, Error *error);

#endif
