/* Shows how far long work has got, on one line of a terminal's stderr. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

/* `done` is from 0 to 1. Nothing is shown in the first quarter of a second after the first call. */
void progress_show(const char *stage, double done);

/* Call it before printing anything else, and when the work ends. */
void progress_clear(void);

#endif
