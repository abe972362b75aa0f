/* Keeps the troubles that a VM had earlier in its log. The rules judge only the last minutes, but a
 * log is often read for what happened hours before its end. */
#ifndef ANALYSIS_EARLIER_FINDINGS_H
#define ANALYSIS_EARLIER_FINDINGS_H

#include "model/fleet.h"

/* Call with each row of the VM's past. It runs the rules only where they may find something, and
 * keeps the worst of each finding in vm->log.earlier. */
void earlier_findings_review(struct vm *vm);

#endif
