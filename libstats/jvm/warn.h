#ifndef AGENT_WARN_H
#define AGENT_WARN_H

/* The agent's only output: one line on stderr, the first time it is called. */
__attribute__((format(printf, 1, 2))) void warn_once(const char *format, ...);

#endif
