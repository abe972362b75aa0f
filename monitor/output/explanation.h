/* Writes findings, and the rules behind them, in sentences. */
#ifndef OUTPUT_EXPLANATION_H
#define OUTPUT_EXPLANATION_H

#include "model/fleet.h"

#include <stdio.h>

/* Writes the VM's findings, and then what could not be checked and how to get the data. */
void explanation_write(FILE *out, struct vm *vm);

/* Whether one of the VM's findings stands for an earlier one: it is still on, and no milder. */
bool explanation_covers(const struct vm *vm, const struct finding_row *earlier);

/* Writes a section of Markdown for each rule. */
void explanation_write_rules(FILE *out);

#endif
