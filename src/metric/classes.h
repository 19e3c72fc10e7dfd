/* Scores of predicted classes and values, as scikit-learn and SciPy give them.
 * A score that is undefined for its input is NAN, unless those packages give 0. */
#ifndef PACKTRAIN_METRIC_CLASSES_H
#define PACKTRAIN_METRIC_CLASSES_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    double precision, recall, f1;
} Retrieval;

/* Of one class. Doubles hold any count exactly, and their products do not overflow. */
typedef struct {
    double right, gold, predicted;
} ClassTally;

Retrieval classes_retrieval(ClassTally tally);

typedef struct {
    double accuracy;  /* with several labels an example, the share of wholly right examples */
    double matthews;  /* NAN with several labels an example */
    Retrieval binary; /* of class 1; NAN unless there are two classes and one label an example */
    Retrieval micro, macro, weighted;
} ClassScores;

/* One class an example, each below `classes`. */
bool classes_score(const int32_t *gold, const int32_t *predicted, size_t count, size_t classes,
                   ClassScores *scores, Error *error);

/* Examples with a score for each class. They are read one at a time, as with thousands of classes
 * all of them would not fit in memory. */
typedef struct {
    size_t count;
    size_t classes;
    void (*read)(void *context, size_t example, bool *gold, double *scores); /* both [classes] */
    void *context;
} ScoredExamples;

/* Several labels an example: those with a score above 0 are predicted. */
bool classes_score_sets(ScoredExamples examples, ClassScores *scores, Error *error);

/* The mean over classes of the area under each one's ROC curve. Classes that are always or never
 * true are left out, and if all are, it is NAN. */
bool classes_roc_auc(ScoredExamples examples, double *area, Error *error);

/* Of one example; both arrays are [classes]. With independent classes it is the mean of their
 * binary losses. Probabilities are kept DBL_EPSILON away from 0 and 1. */
double classes_log_loss(const float *truth, const double *probabilities, size_t classes,
                        bool are_independent);

/* Of one example's `k` highest scores; its mean is Kaggle's MAP@k. 0 if no class is true. Ties
 * go to the earlier class. */
double classes_average_precision(const bool *gold, const double *scores, size_t classes, size_t k);

/* Cohen's kappa with quadratic weights, for grades on a scale with equal steps. */
double grades_quadratic_kappa(const double *gold, const double *predicted, size_t count);

typedef struct {
    double mse, rmse, pearson, spearman;
} ValueScores;

bool values_score(const double *gold, const double *predicted, size_t count, ValueScores *scores,
                  Error *error);

#endif
