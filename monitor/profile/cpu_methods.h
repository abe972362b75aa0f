/* Ranks the methods of sampled stacks. */
#ifndef PROFILE_CPU_METHODS_H
#define PROFILE_CPU_METHODS_H

#include "profile/kinds.h"

/* A row for each method, whose children are its stacks. The sites have a thread's name for a class.
 * By thread, there is a row for each thread and method, and the roots are the threads. */
void cpu_methods_report(const struct findings *findings, const struct profile_view *view,
                        bool by_thread, struct profile_report *report);

#endif
