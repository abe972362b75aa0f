/* A command line or an environment, as /proc has them. */
#ifndef COMMON_OS_WORDS_H
#define COMMON_OS_WORDS_H

#include <stdbool.h>
#include <string.h>

enum {
    /* A class path alone can fill 128 KiB. */
    VMCI_WORDS_SIZE = 512 << 10
};

/* Each word ends with a NUL. */
struct vmci_words {
    char *text;
    size_t length;
};

/* Returns the word after `word`, the first one for NULL, and NULL after the last. */
static inline const char *vmci_words_next(const struct vmci_words *words, const char *word) {
    size_t offset = word ? (size_t)(word - words->text) + strlen(word) + 1 : 0;
    return offset < words->length ? words->text + offset : NULL;
}

/* Whether the first `length` bytes of `word` are one of the words in `list`, which blanks part. */
static inline bool vmci_is_listed(const char *list, const char *word, size_t length) {
    for (size_t size; *list; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        if (size == length && strncmp(list, word, length) == 0)
            return true;
    }
    return false;
}

/* Whether `java`, `jsvc`, `node` or `python` takes the next word as this option's value. */
static inline bool vmci_option_takes_value(const char *option) {
    return vmci_is_listed(
        "-cp -classpath --class-path -p --module-path --add-modules --add-opens --add-exports "
        "--add-reads --patch-module --limit-modules --upgrade-module-path --enable-native-access "
        "--source -user -home -pidfile -outfile -errfile -procname -wait -r --require --import "
        "--loader --experimental-loader -C --conditions --env-file --title -W -X",
        option, strlen(option));
}

#endif
