/* The scores that follow from counting right and wrong classes. */
#include "metric/classes.h"

#include <math.h>
#include <stdlib.h>

static const Retrieval NO_RETRIEVAL = {NAN, NAN, NAN};

static double share(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

Retrieval classes_retrieval(ClassTally tally) {
    return (Retrieval){share(tally.right, tally.predicted), share(tally.right, tally.gold),
                       share(2 * tally.right, tally.gold + tally.predicted)};
}

static ClassTally total_of(const ClassTally *tallies, size_t classes) {
    ClassTally total = {0};
    for (size_t i = 0; i < classes; i++) {
        total.right += tallies[i].right;
        total.gold += tallies[i].gold;
        total.predicted += tallies[i].predicted;
    }
    return total;
}

typedef enum { WEIGH_ALL, WEIGH_SEEN, WEIGH_BY_GOLD } Weighing;

static Retrieval mean_retrieval(const ClassTally *tallies, size_t classes, Weighing weighing) {
    Retrieval sum = {0};
    double weights = 0;
    for (size_t i = 0; i < classes; i++) {
        bool counts = weighing == WEIGH_ALL || tallies[i].gold + tallies[i].predicted > 0;
        double weight = weighing == WEIGH_BY_GOLD ? tallies[i].gold : counts;
        Retrieval one = classes_retrieval(tallies[i]);
        sum.precision += weight * one.precision;
        sum.recall += weight * one.recall;
        sum.f1 += weight * one.f1;
        weights += weight;
    }
    return (Retrieval){share(sum.precision, weights), share(sum.recall, weights),
                       share(sum.f1, weights)};
}

static double matthews_of(const ClassTally *tallies, size_t classes) {
    ClassTally total = total_of(tallies, classes);
    double covariance = total.right * total.gold;
    double gold_variance = 0;
    double predicted_variance = 0;
    for (size_t i = 0; i < classes; i++) {
        covariance -= tallies[i].gold * tallies[i].predicted;
        gold_variance += tallies[i].gold * (total.gold - tallies[i].gold);
        predicted_variance += tallies[i].predicted * (total.gold - tallies[i].predicted);
    }
    return share(covariance, sqrt(gold_variance * predicted_variance));
}

static ClassScores no_scores(void) {
    return (ClassScores){NAN, NAN, NO_RETRIEVAL, NO_RETRIEVAL, NO_RETRIEVAL, NO_RETRIEVAL};
}

static void average(const ClassTally *tallies, size_t classes, Weighing macro,
                    ClassScores *scores) {
    scores->micro = classes_retrieval(total_of(tallies, classes));
    scores->macro = mean_retrieval(tallies, classes, macro);
    scores->weighted = mean_retrieval(tallies, classes, WEIGH_BY_GOLD);
}

static bool is_class(int32_t value, size_t classes) {
    return value >= 0 && (size_t)value < classes;
}

bool classes_score(const int32_t *gold, const int32_t *predicted, size_t count, size_t classes,
                   ClassScores *scores, Error *error) {
    *scores = no_scores();
    for (size_t i = 0; i < count; i++) {
        if (!is_class(gold[i], classes) || !is_class(predicted[i], classes)) {
            return FAIL_RUN(error, "example %zu has none of the %zu classes", i + 1, classes);
        }
    }
    if (count == 0 || classes == 0) {
        return true;
    }
    ClassTally *tallies = calloc(classes, sizeof *tallies);
    if (!tallies) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        tallies[gold[i]].right += gold[i] == predicted[i];
        tallies[gold[i]].gold++;
        tallies[predicted[i]].predicted++;
    }
    /* scikit-learn learns the classes from the labels, so one that never occurs does not count. */
    average(tallies, classes, WEIGH_SEEN, scores);
    scores->accuracy = scores->micro.recall;
    scores->matthews = matthews_of(tallies, classes);
    if (classes == 2) {
        scores->binary = classes_retrieval(tallies[1]);
    }
    free(tallies);
    return true;
}

bool classes_score_sets(ScoredExamples examples, ClassScores *scores, Error *error) {
    *scores = no_scores();
    if (examples.count == 0 || examples.classes == 0) {
        return true;
    }
    ClassTally *tallies = calloc(examples.classes, sizeof *tallies);
    bool *gold = calloc(examples.classes, sizeof *gold);
    double *values = calloc(examples.classes, sizeof *values);
    bool ok = (tallies && gold && values) || FAIL_MEMORY(error);
    size_t wholly_right = 0;
    for (size_t example = 0; ok && example < examples.count; example++) {
        examples.read(examples.context, example, gold, values);
        bool is_right = true;
        for (size_t i = 0; i < examples.classes; i++) {
            tallies[i].right += gold[i] && values[i] > 0;
            tallies[i].gold += gold[i];
            tallies[i].predicted += values[i] > 0;
            is_right &= gold[i] == (values[i] > 0);
        }
        wholly_right += is_right;
    }
    if (ok) {
        average(tallies, examples.classes, WEIGH_ALL, scores);
        scores->accuracy = (double)wholly_right / (double)examples.count;
    }
    free(tallies);
    free(gold);
    free(values);
    return ok;
}
