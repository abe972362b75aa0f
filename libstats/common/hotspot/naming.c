#include "naming.h"

#include <stdio.h>
#include <string.h>

enum main_kind {
    MAIN_CLASS,
    MAIN_FILE,
    MAIN_MODULE
};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool ends_with(const char *text, size_t length, const char *ending) {
    size_t tail = strlen(ending);
    return length >= tail && memcmp(text + length - tail, ending, tail) == 0;
}

static const char *after_last(const char *text, size_t *length, char separator) {
    const char *found = memrchr(text, separator, *length);
    if (!found)
        return text;
    *length -= (size_t)(found + 1 - text);
    return found + 1;
}

/* Removes a file's directory or a class's package. For a class called Main it uses the module. */
static void shorten(const char *main, size_t length, enum main_kind kind, char *name, size_t size) {
    const char *slash = memchr(main, '/', length);
    if (kind == MAIN_MODULE && slash && ends_with(main, length, ".Main")) {
        length = (size_t)(slash - main);
    } else if (kind != MAIN_MODULE || slash) {
        main = after_last(main, &length, '/');
        if (kind != MAIN_FILE)
            main = after_last(main, &length, '.');
    }
    snprintf(name, size, "%.*s", (int)length, main);
}

void naming_from_command(const char *command, const char *class_path, bool has_main_module,
                         char *name, size_t size) {
    bool from_source = starts_with(command, "jdk.compiler/com.sun.tools.javac.launcher.");
    if (from_source && strchr(command, ' '))
        command = strchr(command, ' ') + 1;
    size_t length = strcspn(command, " ");
    /* With -jar the class path is the jar, which shows where a path with spaces ends. */
    size_t path_length = class_path ? strlen(class_path) : 0;
    bool from_jar = path_length && starts_with(command, class_path) &&
                    (command[path_length] == ' ' || command[path_length] == '\0');
    if (from_jar)
        length = path_length;
    bool is_file = from_source || from_jar || ends_with(command, length, ".jar") ||
                   ends_with(command, length, ".war");
    shorten(command, length,
            is_file           ? MAIN_FILE
            : has_main_module ? MAIN_MODULE
                              : MAIN_CLASS,
            name, size);
}

/* Besides java, this accepts java17, java-21 and java.exe. */
static bool is_launcher(const char *program) {
    if (!starts_with(program, "java"))
        return false;
    const char *rest = program + strlen("java");
    return !rest[strspn(rest, "0123456789-._")] || *rest == '.';
}

static enum main_kind kind_of(const char *word, const char *previous, bool has_source_option) {
    if (strcmp(previous, "-m") == 0 || strcmp(previous, "--module") == 0)
        return MAIN_MODULE;
    bool is_file = has_source_option || strcmp(previous, "-jar") == 0 ||
                   ends_with(word, strlen(word), ".java");
    return is_file ? MAIN_FILE : MAIN_CLASS;
}

/* By convention, the name of a class begins with a capital. */
static bool looks_like_class(const char *word) {
    size_t length = strlen(word);
    const char *simple = after_last(word, &length, '.');
    return *simple >= 'A' && *simple <= 'Z' && !strpbrk(word, " /-=:");
}

bool naming_from_arguments(const char *arguments, size_t length, char *name, size_t size) {
    static const char module_option[] = "--module=";
    const char *end = arguments + length, *previous = "";
    const char *program = length && *basename(arguments) ? basename(arguments) : "java";
    snprintf(name, size, "%s", program);
    if (!length || !is_launcher(program))
        return length;
    bool after_file = false, has_source_option = false;
    for (const char *word = arguments + strlen(arguments) + 1; word < end;
         previous = word, word += strlen(word) + 1) {
        after_file = after_file || *word == '@';
        has_source_option = has_source_option || starts_with(word, "--source");
        if (starts_with(word, module_option)) {
            word += strlen(module_option);
            previous = "--module";
        }
        if (!*word || *word == '-' || *word == '@' || vmci_option_takes_value(previous))
            continue;
        enum main_kind kind = kind_of(word, previous, has_source_option);
        if (!after_file || kind != MAIN_CLASS || looks_like_class(word))
            shorten(word, strlen(word), kind, name, size);
        return !after_file;
    }
    return false;
}
