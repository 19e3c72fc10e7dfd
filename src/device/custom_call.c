#include "device/custom_call.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/sizes.h"
#include "device/ffi.h"
#include "kernel/kernel.h"

/* As graph/stablehlo_kernel.c writes them. */
enum { ATTRIBUTE_INSTRUCTIONS, ATTRIBUTE_KERNEL, ATTRIBUTE_SETTINGS, ATTRIBUTE_COUNT };

/* No thread waits for another: each takes tasks while there are any, and the one that finishes the
 * last tells XLA. A thread may get here only after that, so the last to leave frees the job. */
typedef struct {
    const Kernel *kernel;
    KernelCall call;
    const FfiApi *api;
    FfiFuture *future;
    size_t tasks;
    atomic_size_t taken, finished, holders;
} Job;

enum { HUGE_PAGE = 2 << 20 };

static pthread_key_t scratch_key;

/* Lasts as long as the thread. NULL without memory. */
static void *own_scratch(void) {
    void *scratch = pthread_getspecific(scratch_key);
    if (!scratch && (scratch = aligned_alloc(HUGE_PAGE, KERNEL_SCRATCH_BYTES))) {
        madvise(scratch, KERNEL_SCRATCH_BYTES, MADV_HUGEPAGE);
        pthread_setspecific(scratch_key, scratch);
    }
    return scratch;
}

/* Returns whether this thread finished the last task. */
static bool take_tasks(Job *job) {
    void *scratch = own_scratch();
    size_t task = 0;
    bool was_last = false;
    while (scratch && (task = job->taken++) < job->tasks) {
        job->kernel->run_task(&job->call, task, scratch);
        was_last = ++job->finished == job->tasks;
    }
    return was_last;
}

static void work(void *data) {
    Job *job = data;
    if (take_tasks(job)) {
        job->api->complete_future(
            &(FfiFutureArguments){{sizeof(FfiFutureArguments), NULL}, job->future});
    }
    if (--job->holders == 0) {
        free(job);
    }
}

static FfiError *fail(const FfiFrame *frame, const char *message) {
    return frame->api->create_error(
        &(FfiErrorArguments){{sizeof(FfiErrorArguments), NULL}, message, FFI_INTERNAL});
}

static void read_arrays(FfiBuffers buffers, KernelArray *arrays) {
    for (int64_t i = 0; i < buffers.count; i++) {
        const FfiBuffer *buffer = buffers.at[i];
        arrays[i].data = buffer->data;
        /* A kernel knows which of its arrays hold integers. */
        arrays[i].shape.dtype = buffer->dtype == FFI_BF16 ? DTYPE_BF16 : DTYPE_F32;
        for (Dims *dims = &arrays[i].shape.dims; dims->rank < buffer->rank; dims->rank++) {
            dims->at[dims->rank] = buffer->dims[dims->rank];
        }
    }
}

static bool read_call(const FfiFrame *frame, Job *job) {
    if (frame->attributes.count != ATTRIBUTE_COUNT ||
        frame->operands.count + frame->results.count > MAX_KERNEL_ARRAYS) {
        return false;
    }
    const FfiScalar *instructions = frame->attributes.at[ATTRIBUTE_INSTRUCTIONS];
    const FfiString *name = frame->attributes.at[ATTRIBUTE_KERNEL];
    const FfiString *settings = frame->attributes.at[ATTRIBUTE_SETTINGS];
    job->kernel = kernel_named(name->text, name->size);
    job->call.instructions = (Instructions) * (const int32_t *)instructions->value;
    memcpy(job->call.settings, settings->text,
           smaller(settings->size, sizeof job->call.settings - 1));
    read_arrays(frame->operands, job->call.arrays);
    read_arrays(frame->results, job->call.arrays + frame->operands.count);
    return job->kernel != NULL;
}

static FfiError *share(FfiFrame *frame, const Job *planned, size_t threads) {
    Job *job = malloc(sizeof *job);
    FfiFutureArguments future = {{sizeof future, NULL}, NULL};
    FfiError *failure = job ? frame->api->create_future(&future) : fail(frame, "out of memory");
    if (!job || failure) {
        free(job);
        return failure;
    }
    memcpy(job, planned, sizeof *job);
    job->future = frame->future = future.future;
    job->holders = threads;
    for (size_t i = 1; i < threads; i++) { /* fails only without a pool, which was just counted */
        frame->api->schedule(&(FfiScheduleArguments){
            {sizeof(FfiScheduleArguments), NULL}, frame->context, work, job});
    }
    work(job);
    return NULL;
}

static FfiError *handle(FfiFrame *frame) {
    FfiMetadataQuery *query = frame->header.extension;
    if (query && query->type == FFI_METADATA) {
        query->metadata->version = (FfiVersion){{sizeof(FfiVersion), NULL}, FFI_MAJOR, FFI_MINOR};
        query->metadata->traits = 0;
        return NULL;
    }
    Job job = {.api = frame->api};
    if (!read_call(frame, &job)) {
        return fail(frame, "the program calls an unknown kernel");
    }
    int64_t threads = 1;
    FfiError *failure = frame->api->count_threads(
        &(FfiThreadsArguments){{sizeof(FfiThreadsArguments), NULL}, frame->context, &threads});
    if (failure || !own_scratch()) {
        return failure ? failure : fail(frame, "out of memory");
    }
    job.call.threads = larger((size_t)threads, 1);
    job.tasks = job.kernel->count_tasks(&job.call);
    size_t sharing = smaller(job.tasks, job.call.threads);
    if (sharing > 1) {
        return share(frame, &job, sharing);
    }
    take_tasks(&job);
    return NULL;
}

static bool has_scratch_key;

static void create_scratch_key(void) {
    has_scratch_key = pthread_key_create(&scratch_key, free) == 0;
}

bool custom_call_register(const PJRT_Api *api) {
    enum { KNOWN_MINOR = 81 };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_scratch_key);
    const PJRT_Extension_Base *extension = api->extension_start;
    while (extension && extension->type != PJRT_Extension_Type_FFI) {
        extension = extension->next;
    }
    if (!has_scratch_key || api->pjrt_api_version.minor_version != KNOWN_MINOR || !extension ||
        extension->struct_size < sizeof(FfiExtension)) {
        return false;
    }
    /* XLA accepts the same handler a second time. */
    FfiRegistration registration = {sizeof registration, {"packtrain", 9}, handle, {"Host", 4}, 0};
    return pjrt_succeeded(api, ((const FfiExtension *)extension)->register_handler(&registration),
                          NULL);
}
