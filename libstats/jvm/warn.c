#include "warn.h"

#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void warn_once(const char *format, ...) {
    static atomic_bool warned;
    if (atomic_exchange(&warned, 1))
        return;
    char line[512] = "vmctop: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
            line[length] = '?';
    line[length++] = '\n';
    /* A full pipe would block the VM, and a broken one could kill it with SIGPIPE. */
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&output, 1, 0) == 1 && output.revents == POLLOUT) {
        ssize_t written = write(STDERR_FILENO, line, length);
        (void)written;
    }
}
