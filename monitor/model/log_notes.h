/* What is kept of a VM that was read from a GC log, beyond its row. */
#ifndef MODEL_LOG_NOTES_H
#define MODEL_LOG_NOTES_H

#include "model/tables.h"

/* A finding as it stood at its worst. */
struct earlier_finding {
    struct finding_row *finding;
    double weight; /* the longest pause, or the time lost in the window */
};

/* The runs of the rules on the VM's past. */
struct log_review {
    double time, count;
    double long_pause_time;                /* of the latest that a run has seen */
    double longest_pause_us, most_lost_us; /* at any run */
};

/* Start with zeros. */
struct log_notes {
    double first_time;   /* from when its GCs count */
    double gap_end_time; /* the latest at which it went on after missing GCs */
    double longest_pause_time;
    bool lacks_times;
    double listed_time;    /* of the latest row that was listed */
    struct vector earlier; /* owns its earlier_findings */
    struct log_review review;
};

#endif
