#include "task/average.h"

#include <math.h>

static double log_of_sum(double a, double b) {
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static double normalizer(const float *logits, size_t count) {
    double sum = logits[0];
    for (size_t i = 1; i < count; i++) {
        sum = log_of_sum(sum, logits[i]);
    }
    return sum;
}

void average_softmax(float *mean, const float *logits, size_t count, double share) {
    double kept = log1p(-share) - normalizer(mean, count);
    double added = log(share) - normalizer(logits, count);
    for (size_t i = 0; i < count; i++) {
        mean[i] = (float)log_of_sum(mean[i] + kept, logits[i] + added);
    }
}

float average_sigmoid(float mean, float logit, double share) {
    float pair[] = {0, mean};
    average_softmax(pair, (float[]){0, logit}, 2, share);
    return pair[1] - pair[0];
}
