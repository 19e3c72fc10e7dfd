#include "train/own_metric.h"

#include <stdlib.h>

/* Hosts with different scores could choose different best models, or end at different updates. */
static bool agree(Hosts *hosts, const json_t *scores, Error *error) {
    Bytes text = {0};
    char *spelled = scores ? json_dumps(scores, JSON_SORT_KEYS) : NULL;
    bytes_printf(&text, "%s", spelled ? spelled : "failed");
    bool ok = hosts_agree(hosts, &text,
                          "the metric callback failed on another host, or gave other scores there",
                          error);
    if (!ok) {
        error->kind = ERROR_RUN;
    }
    free(spelled);
    bytes_free(&text);
    return ok;
}

bool own_metric_score(OwnMetric metric, Hosts *hosts, const Task *task, Split split,
                      Outputs outputs, json_t *scores, Error *error) {
    MetricArrays arrays = {0};
    MetricInput input = {split_info(task->setup.options, split).name, &arrays,
                         task->setup.model->labels};
    json_t *own = json_object();
    bool ok = (own || FAIL_MEMORY(error)) &&
              task->kind->metric_arrays(task, split, outputs, &arrays, error) &&
              metric.compute(metric.context, input, own, error);
    Error later;
    ok = agree(hosts, ok ? own : NULL, ok ? error : &later) && ok &&
         (json_object_update(scores, own) == 0 || FAIL_MEMORY(error));
    json_decref(own);
    metric_arrays_free(&arrays);
    return ok;
}
