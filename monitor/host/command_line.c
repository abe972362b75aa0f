#include "host/command_line.h"

#include "common/os/startup.h"
#include "host/procfs.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/timeout.h"

#include <stdlib.h>

enum {
    TIMEOUT_NS = 300000000 /* a key press waits for this */
};

struct job {
    pid_t pid;
    struct command_line line;
};

/* A program that sets its title leaves one word, and then empty ones. */
static void join_words(struct vmci_words command, char *text, size_t size) {
    static const char ellipsis[] = "...";
    while (command.length && !command.text[command.length - 1])
        command.length--;
    size_t used = 0, room = size - strlen(ellipsis);
    for (const char *word = NULL; used < room && (word = vmci_words_next(&command, word));) {
        bool is_alone = strlen(word) == command.length;
        const char *quote = is_alone || (*word && !strpbrk(word, " \t\n")) ? ""
                            : strchr(word, '\'')                           ? "\""
                                                                           : "'";
        used += (size_t)snprintf(text + used, room - used, "%s%s%s%s", used ? " " : "", quote, word,
                                 quote);
    }
    if (used >= room)
        memcpy(text + room - 1, ellipsis, sizeof ellipsis);
}

static void read_process(void *data) {
    struct job *job = data;
    struct command_line *line = &job->line;
    struct vmci_words command = vmci_words_read(job->pid, "cmdline");
    join_words(command, line->words, sizeof line->words);
    vmci_words_free(&command);
    procfs_read_link(job->pid, "cwd", line->folder, sizeof line->folder);
    text_clean(line->words, sizeof line->words, line->words, sizeof line->words);
    text_clean(line->folder, sizeof line->folder, line->folder, sizeof line->folder);
}

bool command_line_read(pid_t pid, uint64_t start_ticks, struct command_line *line) {
    struct job *job = xcalloc(1, sizeof *job);
    job->pid = pid;
    bool is_read = run_with_timeout_of(TIMEOUT_NS, read_process, job, sizeof *job) &&
                   procfs_is_running(pid, start_ticks);
    if (is_read)
        *line = job->line;
    free(job);
    return is_read;
}
