#include "inspect/background.h"

#include "inspect/attach.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct background {
    struct attachment attachment;
    char segment[VMC_SEGMENT_MAX + 1];
    bool succeeded;
    atomic_bool is_over;
};

static void *work(void *context) {
    struct background *job = context;
    job->succeeded = attach_agent(&job->attachment);
    job->is_over = true;
    return NULL;
}

struct background *background_attach(pid_t pid, const char *segment) {
    struct background *job = memory_zeroed(1, sizeof *job);
    snprintf(job->segment, sizeof job->segment, "%s", segment);
    job->attachment = (struct attachment){.pid = pid, .segment = job->segment};
    /* Signals are to wake the caller. */
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, work, job);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (error) {
        problem_set(&job->attachment.problem, "check the limit on processes",
                    "cannot start a thread: %s", strerror(error));
        job->is_over = true;
    } else {
        pthread_detach(thread);
    }
    return job;
}

bool background_collect(struct background *job, bool *succeeded, struct problem *problem) {
    if (!job->is_over)
        return false;
    *succeeded = job->succeeded;
    *problem = job->attachment.problem;
    free(job);
    return true;
}
