/* What a rule is, and the answers that it can give.
 *
 * A rule is a pure function of one VM's model. It runs for every VM at every refresh, so it returns
 * early and formats text only for a finding. An unknown number is NAN and fails every comparison,
 * so a rule must test for it before it may answer OUTCOME_PASSED. */
#ifndef ANALYSIS_RULE_H
#define ANALYSIS_RULE_H

#include "model/findings.h"
#include "model/fleet.h"

enum outcome {
    OUTCOME_PASSED,
    OUTCOME_NOT_APPLICABLE, /* this runtime, collector or state cannot have the trouble */
    OUTCOME_UNCHECKED,      /* it can, but the data is missing; see answer_unchecked */
    OUTCOME_FOUND           /* see answer_found */
};

enum {
    /* The console shows this much of `why` at 80 columns. The summary's figure must lie within. */
    SUMMARY_VISIBLE_COLUMNS = 24
};

/* Data that a rule lacks. Rules that lack the same data share one constant. */
struct gap {
    const char *what;   /* a few words that fit `why`, such as "no GC seen yet" */
    const char *remedy; /* a sentence on how to get the data */
};

extern const struct gap gap_no_agent, gap_not_published, gap_gcs_not_visible, gap_no_gc,
    gap_no_old_gc, gap_too_early, gap_not_recorded, gap_not_logged;

/* Says why a signal that a current agent gives is unknown for this VM. */
const struct gap *gap_of_agent_signal(const struct vm *vm);

struct answer {
    const struct gap *gap;
    enum severity severity;
    double since; /* in milliseconds since 1970; NAN if unknown */
    char summary[120], evidence[640], advice[400];
};

struct finding_rule {
    const char *id; /* recordings and alarms name it, so it never changes */
    /* For the manual, in sentences of Markdown: what the finding means, and how it is checked. */
    const char *meaning, *method;
    enum outcome (*judge)(struct vm *vm, struct answer *answer);
};

#define ANSWER_FORMAT(position) __attribute__((format(printf, (position), (position) + 1)))

/* Each call appends to the text. Both take whole sentences, and put a space between two calls. */
ANSWER_FORMAT(2) void answer_evidence(struct answer *answer, const char *format, ...);
ANSWER_FORMAT(2) void answer_advice(struct answer *answer, const char *format, ...);

/* Sets the summary, which is a few words with no full stop. Returns OUTCOME_FOUND. */
ANSWER_FORMAT(4)
enum outcome answer_found(struct answer *answer, enum severity severity, double since,
                          const char *format, ...);

/* Returns OUTCOME_UNCHECKED. */
enum outcome answer_unchecked(struct answer *answer, const struct gap *gap);

/* Returns the pid for a command in some advice, or "PID" if the process is unknown or has ended. */
struct cell_text answer_pid(const struct vm_row *row);

/* These format a figure as an argument for %s. */
#define BYTES_TEXT(bytes) (unit_for_people(UNIT_BYTES, bytes).text)
#define US_TEXT(us) (unit_for_people(UNIT_US, us).text)
#define SECONDS_TEXT(seconds) (unit_for_people(UNIT_S, seconds).text)

#endif
