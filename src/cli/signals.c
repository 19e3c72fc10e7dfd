/* Ctrl-C and SIGTERM let a job that is training save first. Otherwise they do as they always do. */
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "commands.h"

static packtrain_job *_Atomic watched;
static atomic_int received;
static atomic_long received_at; /* in milliseconds */

static void end_by(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void on_signal(int number) {
    enum { ECHO_MILLISECONDS = 500 }; /* a wrapper such as `timeout` sends each signal twice */
    static const char NOTICE[] = "\nStopping, to save a checkpoint; Ctrl-C again ends at once\n";
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    long now = clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
    packtrain_job *job = watched;
    if (received == 0 && job && packtrain_job_stop(job)) {
        received_at = now;
        received = number;
        signal(SIGPIPE, SIG_IGN); /* whoever read our output may have gone already */
        (void)!write(STDERR_FILENO, NOTICE, sizeof NOTICE - 1);
    } else if (received == 0 || (number == SIGINT && now - received_at > ECHO_MILLISECONDS)) {
        end_by(number);
    }
}

void signals_watch(packtrain_job *job) {
    static const int NUMBERS[] = {SIGINT, SIGTERM, SIGHUP};
    watched = job;
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
    for (size_t i = 0; i < sizeof NUMBERS / sizeof *NUMBERS; i++) {
        struct sigaction earlier;
        if (sigaction(NUMBERS[i], NULL, &earlier) == 0 && earlier.sa_handler != SIG_IGN) {
            sigaction(NUMBERS[i],
                      &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
        }
    }
}

void signals_conclude(void) {
    watched = NULL;
    if (received != 0) {
        fflush(NULL);
        end_by(received);
    }
}
