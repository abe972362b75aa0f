/* An alarm rule, as an [alarm] section of the configuration defines it. */
#ifndef ALARM_RULE_H
#define ALARM_RULE_H

#include "model/tables.h"

enum rule_kind {
    RULE_NUMBER,  /* a field against thresholds */
    RULE_STATE,   /* the field `state` */
    RULE_FINDING, /* a VM's findings */
    RULE_PRESENCE /* VMs that must be running */
};

struct rule {
    char *name;
    enum rule_kind kind;
    const struct table *table;
    const struct field *field; /* NULL for RULE_PRESENCE */
    char *vm, *service, *user; /* lists of globs; NULL matches all */

    double thresholds[LEVELS];  /* NAN for a level that has none */
    double sign;                /* 1 if high values are bad, -1 if low ones are */
    double margin;              /* how far past a threshold the value must come back */
    const char *states[LEVELS]; /* for RULE_STATE, these replace the thresholds */

    char *findings, *except, *present; /* lists of globs */
    enum level level; /* that those raise; LEVEL_UNKNOWN for each finding's own severity */

    double for_s, grace_s, hold_s;
    struct vector command; /* an argv that ends with NULL; empty if there is no command */
};

#endif
