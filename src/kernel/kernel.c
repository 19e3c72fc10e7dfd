#include "kernel/kernel.h"

#include <string.h>

#include "kernel/x86.h"

static size_t no_tasks(const KernelCall *call) {
    (void)call;
    return 0;
}

const Kernel KEEP_KERNEL = {"keep", no_tasks, NULL};

static const Kernel *const KERNELS[] = {&KEEP_KERNEL,
#if HAS_X86_KERNELS
                                        &PRODUCT_KERNEL,
                                        &REDUCE_KERNEL,
                                        &ADAMW_KERNEL,
                                        &NORM_KERNEL,
                                        &NORM_GRADIENT_KERNEL,
                                        &ATTENTION_KERNEL,
                                        &ATTENTION_GRADIENT_KERNEL,
#endif
                                        NULL};

const Kernel *kernel_named(const char *name, size_t size) {
    const Kernel *const *kernel = KERNELS;
    while (*kernel &&
           (strlen((*kernel)->name) != size || memcmp((*kernel)->name, name, size) != 0)) {
        kernel++;
    }
    return *kernel;
}
