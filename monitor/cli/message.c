#include "cli/message.h"

#include "cli/progress.h"
#include "util/text.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MESSAGE_SIZE = 2048
};

static void (*failure_handler)(const char *message);

void message_on_failure(void (*handler)(const char *message)) {
    failure_handler = handler;
}

static void print_line(char line[MESSAGE_SIZE], const char *format, va_list values) {
    char raw[MESSAGE_SIZE];
    vsnprintf(raw, sizeof raw, format, values);
    text_fit(line, MESSAGE_SIZE, raw, INT_MAX);
    progress_clear();
    fprintf(stderr, "vmctop: %s\n", line);
}

void message_print(const char *format, ...) {
    char line[MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    print_line(line, format, values);
    va_end(values);
}

void message_fail(int status, const char *format, ...) {
    char line[MESSAGE_SIZE];
    va_list values;
    va_start(values, format);
    print_line(line, format, values);
    va_end(values);
    if (failure_handler)
        failure_handler(line);
    exit(status);
}

void message_fail_with(int status, const struct error *error) {
    message_fail(status, "%s", error_message(error).text);
}

void message_check_output(bool written) {
    if (!written)
        message_fail(STATUS_FAILED, "cannot write the output: %s", strerror(errno));
}
