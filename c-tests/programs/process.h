/* Watches this process's threads and memory. */
#pragma once

#include "check.h"

#include <dirent.h>
#include <string.h>

static inline int thread_count(void)
{
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

/* A line of /proc/self/status, such as "VmHWM:". */
static inline long status_kib(const char *field)
{
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    long kib = -1;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, field, strlen(field)) == 0)
            kib = atol(line + strlen(field));
    fclose(status);
    CHECK(kib >= 0);
    return kib;
}
