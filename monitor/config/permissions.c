#include "config/permissions.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool others_can_write(const struct stat *status) {
    bool sticky = S_ISDIR(status->st_mode) && status->st_mode & S_ISVTX;
    return (status->st_uid != 0 && status->st_uid != geteuid()) ||
           (status->st_mode & (S_IWGRP | S_IWOTH) && !sticky);
}

/* Whoever can write to a directory above the file can put another file in its place. */
static bool others_can_replace(const char *path) {
    char *real = realpath(path, NULL);
    bool can_replace = !real;
    for (char *slash; real && (slash = strrchr(real, '/'));) {
        struct stat status;
        *slash = '\0';
        can_replace |= stat(*real ? real : "/", &status) != 0 || others_can_write(&status);
    }
    free(real);
    return can_replace;
}

bool permissions_let_others_change(const char *path, const struct stat *status) {
    return others_can_write(status) || others_can_replace(path);
}
