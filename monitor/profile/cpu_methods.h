/* Ranks the methods of sampled stacks. */
#ifndef PROFILE_CPU_METHODS_H
#define PROFILE_CPU_METHODS_H

#include "profile/kinds.h"

/* A row for each method, whose children are its stacks. With `by_thread`, each stack's outermost
 * frame is its thread, with the bare name as its place. */
void cpu_methods_report(const struct findings *findings, const struct profile_view *view,
                        bool by_thread, struct profile_report *report);

#endif
