#include "startup.h"

#include "place.h"
#include "process.h"
#include "text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STAT_PARENT = 4,
    MAX_HELPER_DEPTH = 4
};

struct proc_path {
    char text[48];
};

static struct proc_path proc_path(pid_t pid, const char *file) {
    struct proc_path path;
    if (pid)
        snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, file);
    else
        snprintf(path.text, sizeof path.text, "/proc/self/%s", file);
    return path;
}

/* Not from malloc: freeing so large a block would raise the watched program's mmap threshold. */
struct vmci_words vmci_words_read(pid_t pid, const char *file) {
    char *text =
        mmap(NULL, VMCI_WORDS_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (text == MAP_FAILED)
        return (struct vmci_words){0};
    int fd = open(proc_path(pid, file).text, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, text, VMCI_WORDS_SIZE - 1);
    if (fd >= 0)
        close(fd);
    return (struct vmci_words){text, got > 0 ? (size_t)got : 0};
}

void vmci_words_free(struct vmci_words *words) {
    if (words->text)
        munmap(words->text, VMCI_WORDS_SIZE);
    *words = (struct vmci_words){0};
}

static pid_t read_parent(pid_t pid) {
    char text[1024];
    return vmci_read_text(proc_path(pid, "stat").text, text, sizeof text)
               ? (pid_t)vmci_stat_field(text, STAT_PARENT)
               : 0;
}

/* Python's multiprocessing starts these with `-c`, unless it forks them. */
static bool is_python_helper(const struct vmci_words *command) {
    static const char code[] = "from multiprocessing.";
    for (const char *word = NULL, *previous = ""; (word = vmci_words_next(command, word));
         previous = word)
        if (strcmp(previous, "-c") == 0)
            return strncmp(word, code, strlen(code)) == 0;
    return false;
}

/* Leaves the name as it is if the command has neither a script nor a module. */
static void name_python(const struct vmci_words *command, char name[static VMC_NAME_SIZE]) {
    const char *word = vmci_words_next(command, NULL);
    for (const char *previous = ""; word && (word = vmci_words_next(command, word));
         previous = word) {
        /* Options that have no value may be joined to the next one, as in -Bm. */
        const char *letter = *word == '-' ? word + 1 + strspn(word + 1, "bBdEiIOPqRsSuvx") : "";
        if (*letter == 'c' || strcmp(word, "-") == 0)
            return;
        bool has_module = *letter == 'm' && letter[1];
        if (has_module || (*word != '-' && !vmci_option_takes_value(previous))) {
            bool is_script = !has_module && strcmp(previous, "-m") != 0;
            vmci_copy_text(name, VMC_NAME_SIZE,
                           has_module                          ? letter + 1
                           : is_script && vmci_is_folder(word) ? VMCI_PYTHON_FOLDER
                                                               : basename(word));
            return;
        }
    }
}

/* An orphan's parent is some other program. */
static bool run_same_file(pid_t one, pid_t other) {
    struct stat a, b;
    return stat(proc_path(one, "exe").text, &a) == 0 &&
           stat(proc_path(other, "exe").text, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* A helper takes on its parent's program. This replaces `command` with that program's. */
static void find_place(pid_t pid, struct vmci_words *command, struct vmc_startup *startup) {
    for (int depth = 0; depth < MAX_HELPER_DEPTH && is_python_helper(command); depth++) {
        pid_t parent = read_parent(pid);
        if (!parent || !run_same_file(pid, parent))
            break;
        pid = parent;
        vmci_words_free(command);
        *command = vmci_words_read(pid, "cmdline");
        name_python(command, startup->program);
    }
    char folder[PATH_MAX];
    ssize_t length = readlink(proc_path(pid, "cwd").text, folder, sizeof folder - 1);
    folder[length > 0 ? length : 0] = '\0';
    startup->place = length > 0 ? vmci_place(folder, command, startup->program) : 0;
    startup->subfolder = vmci_subfolder(folder, command, startup->program);
}

void vmci_startup_read_program(pid_t pid, const char *runtime, const char *name, bool is_name_given,
                               struct vmc_startup *startup) {
    vmci_copy_text(startup->program, sizeof startup->program, name);
    startup->place = startup->subfolder = 0;
    if (is_name_given && !vmci_gc_flags_knows(runtime))
        return;
    struct vmci_words command = vmci_words_read(pid, "cmdline");
    struct vmci_words environment = vmci_words_read(pid, "environ");
    vmci_gc_flags_of_process(runtime, &command, &environment, startup->gc_flags);
    if (!is_name_given)
        find_place(pid, &command, startup);
    vmci_words_free(&environment);
    vmci_words_free(&command);
}

/* A line of /proc/PID/cgroup reads ID:CONTROLLERS:PATH. */
static void add_cgroup(const char *line, size_t length, char paths[static VMC_CGROUP_PATHS_SIZE]) {
    const char *path = memchr(line, '/', length);
    if (!path)
        return;
    length -= (size_t)(path - line);
    size_t used = strlen(paths);
    if (length > 2 && used + length < VMC_CGROUP_PATHS_SIZE && !memmem(paths, used, path, length))
        memcpy(paths + used, path, length);
}

void vmci_startup_read_position(pid_t pid, struct vmc_startup *startup) {
    char text[8192] = "";
    startup->parent_pid = (uint64_t)read_parent(pid);
    memset(startup->cgroups, 0, sizeof startup->cgroups);
    vmci_read_text(proc_path(pid, "cgroup").text, text, sizeof text);
    for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1)
        add_cgroup(line, (size_t)(end + 1 - line), startup->cgroups);
}
