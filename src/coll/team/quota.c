#include "coll/team/quota.h"

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

atomic_bool rdp_time_is_rationed;

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* A file's first two numbers. What is missing or a word, such as "max", is 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char text[64] = "", *rest;
    FILE *file = open_in(folder, name);
    if (file) {
        if (!fgets(text, sizeof text, file))
            text[0] = '\0';
        fclose(file);
    }
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static void note_limit(const char *folder, bool is_v2, rdp_quotas *quotas)
{
    long long numbers[3]; /* the time, then its period */
    read_numbers(folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", numbers);
    if (!is_v2 && numbers[0] > 0)
        read_numbers(folder, "cpu.cfs_period_us", numbers + 1);
    struct stat about;
    if (numbers[0] <= 0 || numbers[1] <= 0 || stat(folder, &about) != 0)
        return;
    double millicores = 1000 * (double)numbers[0] / (double)numbers[1];
    if (millicores >= UINT32_MAX)
        return;
    struct rdp_quota quota = {(uint32_t)about.st_ino, millicores < 1 ? 1 : (uint32_t)millicores};
    for (int i = 0; i < RDP_QUOTAS && quota.millicores; i++) {
        struct rdp_quota other = quotas->each[i];
        if (!other.millicores || quota.millicores < other.millicores) {
            quotas->each[i] = quota;
            quota = other;
        }
    }
}

static bool lists_cpu(char *list)
{
    while (list)
        if (strcmp(strsep(&list, ","), "cpu") == 0)
            return true;
    return false;
}

/* The group whose hierarchy controls the CPU, to be freed, or NULL. Version 1 has it if it says so.
 */
static char *find_group(const char *process, bool *is_v2)
{
    FILE *file = open_in(process, "cgroup");
    if (!file)
        return NULL;
    char *line = NULL, *group = NULL;
    *is_v2 = true;
    for (size_t room = 0; *is_v2 && getline(&line, &room, file) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest)
            continue;
        bool is_unified = !*controllers;
        if (is_unified || lists_cpu(controllers)) {
            free(group);
            group = strndup(rest, strcspn(rest, "\n"));
            *is_v2 = is_unified;
        }
    }
    free(line);
    fclose(file);
    return group;
}

/* If this line of mountinfo shows the group, notes its limit and those up to the mount's root. */
static bool search_mount(char *line, const char *group, bool is_v2, rdp_quotas *quotas)
{
    char *kind = strstr(line, " - "), *root = NULL;
    if (!kind)
        return false;
    kind += strlen(" - ");
    const char *type = strsep(&kind, " ");
    strsep(&kind, " ");
    if (strcmp(type, is_v2 ? "cgroup2" : "cgroup") != 0 ||
        !(is_v2 || lists_cpu(strsep(&kind, "\n"))))
        return false;
    for (int field = 0; field < 4; field++)
        root = strsep(&line, " ");
    const char *mount = strsep(&line, " ");
    if (!root || !mount)
        return false;
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group, root, hidden) != 0 || (group[hidden] && group[hidden] != '/'))
        return false;

    char folder[PATH_MAX];
    const char *below = strcmp(group + hidden, "/") == 0 ? "" : group + hidden;
    if (snprintf(folder, sizeof folder, "%s%s", mount, below) >= PATH_MAX)
        return false;
    for (;;) {
        note_limit(folder, is_v2, quotas);
        char *last = strrchr(folder + strlen(mount), '/');
        if (!last)
            return true;
        *last = '\0';
    }
}

void rdp_quotas_read(const char *process, rdp_quotas *quotas)
{
    memset(quotas, 0, sizeof *quotas);
    bool is_v2 = true;
    char *group = find_group(process, &is_v2), *line = NULL;
    FILE *mounts = group ? open_in(process, "mountinfo") : NULL;
    if (mounts) {
        for (size_t room = 0; getline(&line, &room, mounts) > 0;)
            if (search_mount(line, group, is_v2, quotas))
                break;
        fclose(mounts);
    }
    free(line);
    free(group);
}

static rdp_quotas own;

static void read_own(void)
{
    rdp_quotas_read("/proc/self", &own);
}

const rdp_quotas *rdp_own_quotas(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_own);
    return &own;
}
