#include "place.h"

#include "text.h"

#include <limits.h>
#include <sys/stat.h>

struct path {
    char text[PATH_MAX];
    size_t length;
};

static bool ends_with(const char *text, size_t length, const char *ending) {
    size_t tail = strlen(ending);
    return length >= tail && memcmp(text + length - tail, ending, tail) == 0;
}

static void go_up(struct path *path) {
    const char *slash = memrchr(path->text, '/', path->length);
    path->length = slash ? (size_t)(slash - path->text) : 0;
}

static void append(struct path *path, const char *at, size_t length) {
    for (const char *end = at + length; at < end;) {
        const char *slash = memchr(at, '/', (size_t)(end - at));
        size_t size = (size_t)((slash ? slash : end) - at);
        if (vmci_is_listed("..", at, size)) {
            go_up(path);
        } else if (size && !vmci_is_listed(".", at, size) && path->length + size + 1 < PATH_MAX) {
            path->text[path->length++] = '/';
            memcpy(path->text + path->length, at, size);
            path->length += size;
        }
        at += size + (slash != NULL);
    }
}

static void resolve(struct path *path, const char *folder, const char *word, size_t length) {
    static const char deleted[] = " (deleted)";
    size_t folder_length = strlen(folder);
    if (ends_with(folder, folder_length, deleted))
        folder_length -= strlen(deleted);
    path->length = 0;
    if (*word != '/')
        append(path, folder, folder_length);
    append(path, word, length);
}

/* Tools that deploy into releases/ID and link `current` to it make a new folder each time. */
static uint64_t hash_path(uint64_t hash, const struct path *path) {
    static const char releases[] = "/releases/", current[] = "/current";
    const char *at = path->text, *end = at + path->length;
    const char *release = memmem(at, path->length, releases, strlen(releases));
    if (release) {
        hash = vmci_hash(vmci_hash(hash, at, (size_t)(release - at)), current, strlen(current));
        release += strlen(releases);
        at = memchr(release, '/', (size_t)(end - release));
        at = at ? at : end;
    }
    return vmci_hash(vmci_hash(hash, at, (size_t)(end - at)), "", 1);
}

/* As in -Djetty.base=DIR, -Dcatalina.base=DIR or --spring.config.location=FILE. */
static bool is_key_of_place(const char *key, size_t length) {
    static const char *const endings[] = {".base",           ".base.dir",  ".home",  ".path.conf",
                                          "config.location", "-Duser.dir", "--chdir"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (ends_with(key, length, endings[i]))
            return !ends_with(key, length, "java.home");
    return false;
}

/* A launcher makes up a name at each start, as Jetty's does with /tmp/start_4815162342.properties.
 */
static bool has_serial_number(const char *path) {
    for (const char *at = basename(path); *at; at++)
        if (strspn(at, "0123456789") >= VMCI_SERIAL_NUMBER_DIGITS)
            return true;
    return false;
}

/* As in com.shop.web.Main, of which a VM's name has only the last part. */
static bool is_qualified_class(const char *word, const char *program) {
    const char *dot = strrchr(word, '.');
    return *word != '-' && dot && strcmp(dot + 1, program) == 0;
}

/* Returns the folder or file that the word names for this instance of the program, or NULL. */
static const char *find_instance_path(const char *word, const char *previous) {
    const char *equals = strchr(word, '='), *dot = strrchr(word, '.');
    if (equals && is_key_of_place(word, (size_t)(equals - word)))
        return equals + 1;
    if (strcmp(previous, "--chdir") == 0)
        return word;
    bool is_configuration =
        dot && vmci_is_listed(".cfg .conf .ini .properties .toml .yaml .yml", dot, strlen(dot));
    return !is_configuration || has_serial_number(word) ? NULL : equals ? equals + 1 : word;
}

static bool is_jdk_tool(const char *program) {
    return vmci_is_listed("jar jarsigner javac javadoc javap jcmd jdeps jfr jinfo jlink jmap jmod "
                          "jps jstack jstat keytool",
                          program, strlen(program));
}

bool vmci_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Node.js and Python can run a folder, which the VM's name then does not tell. */
static bool may_run_folder(const char *executable, const char *program) {
    return strcmp(program, VMCI_PYTHON_FOLDER) == 0 ||
           (vmci_is_listed("node nodejs", executable, strlen(executable)) &&
            strcmp(program, executable) != 0);
}

/* Only their agents get here, so the folder is in our own root. */
static uint64_t hash_run_folder(uint64_t hash, const char *folder, const struct vmci_words *command,
                                const char *program) {
    const char *word = vmci_words_next(command, NULL);
    if (!word || !may_run_folder(basename(word), program))
        return hash;
    while ((word = vmci_words_next(command, word))) {
        struct path path;
        resolve(&path, folder, word, strlen(word));
        path.text[path.length] = '\0';
        if (*word != '-' && vmci_is_folder(path.text))
            return hash_path(hash, &path);
    }
    return hash;
}

uint64_t vmci_place(const char *folder, const struct vmci_words *command, const char *program) {
    if (is_jdk_tool(program))
        return 0;
    struct path path;
    resolve(&path, folder, "", 0);
    uint64_t hash = hash_path(VMCI_HASH_START, &path);
    bool has_program = false, has_class = false;
    const char *word = vmci_words_next(command, NULL);
    for (const char *previous = ""; word && (word = vmci_words_next(command, word));
         previous = word) {
        const char *instance = find_instance_path(word, previous);
        if (instance) {
            resolve(&path, folder, instance, strlen(instance));
            hash = hash_path(hash, &path);
        }
        if (!has_class && is_qualified_class(word, program)) {
            hash = vmci_hash(hash, word, strlen(word) + 1);
            has_class = true;
        }
        if (has_program || instance || *word == '-')
            continue;
        bool is_class_path =
            vmci_is_listed("-cp -classpath --class-path", previous, strlen(previous));
        size_t length = is_class_path ? strcspn(word, ":") : strlen(word);
        resolve(&path, folder, word, length);
        path.text[path.length] = '\0';
        has_program = is_class_path || strcmp(basename(path.text), program) == 0;
        /* Only the folder counts, since a file's name may have a version. */
        if (!is_class_path || ends_with(word, length, ".jar") || ends_with(word, length, "*"))
            go_up(&path);
        if (has_program)
            hash = hash_path(hash, &path);
    }
    hash = has_program ? hash : hash_run_folder(hash, folder, command, program);
    return hash ? hash : 1;
}

uint64_t vmci_subfolder(const char *folder, const struct vmci_words *command, const char *program) {
    const char *dot = strrchr(program, '.'), *word = vmci_words_next(command, NULL);
    if (!dot || !vmci_is_listed(".js .cjs .mjs .ts .py", dot, strlen(dot)))
        return 0;
    while (word && strcmp(basename(word), program) != 0)
        word = vmci_words_next(command, word);
    if (!word)
        return 0;
    struct path base, path;
    resolve(&base, folder, "", 0);
    resolve(&path, folder, word, strlen(word));
    go_up(&path);
    path.text[path.length] = '\0';
    if (!base.length || path.length <= base.length ||
        memcmp(path.text, base.text, base.length) != 0)
        return 0;
    const char *below = path.text + base.length;
    return *below != '/' || strpbrk(below, "0123456789")
               ? 0
               : vmci_hash(VMCI_HASH_START, below, strlen(below));
}
