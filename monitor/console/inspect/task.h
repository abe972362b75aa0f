/* A task does an inspection's work in the background, and keeps the result. It is either a profile
 * or the analysis of a heap dump. */
#ifndef CONSOLE_INSPECT_TASK_H
#define CONSOLE_INSPECT_TASK_H

#include "console/screen.h"
#include "heap/heap.h"
#include "profile/profile.h"

struct task {
    const char *title;
    char vm[VM_ID_SIZE], vm_name[64], operand[OPERAND_SIZE];
    struct profile_request request;
    int retries;             /* how often a profile that fails to start is tried again */
    struct profile *profile; /* exactly one of these two is set */
    struct dump_thread *dump;
    struct profile_view view;
    bool shows_chart, shows_retained; /* kept for the screen of ages */

    /* These are as of the last task_poll. */
    enum profile_phase phase;
    char status[96];    /* a few words for the user */
    double progress;    /* from 0 to 1, or NAN */
    struct error error; /* if it failed or ended early */
    bool has_lost_samples;
    struct heap *heap;

    const struct heap_chain_row *referred_to; /* whose referrers are shown */
    bool is_stopped;                          /* by the user */
    struct profile_report *report;
    bool report_is_final;
};

/* Dumps the heap if the request has no kind of profile. */
struct task *task_start(const char *title, const struct vm *vm, struct profile_request request);
/* Only for a task that is running. */
void task_poll(struct task *task);

/* These three accept NULL. Freeing a running task cancels it without waiting. */
bool task_is_running(const struct task *task);
void task_stop(struct task *task);
void task_free(struct task *task);

/* These two free the rows of the previous report. */
void task_update_report(struct task *task);
void task_set_view(struct task *task, struct profile_view view);

#endif
