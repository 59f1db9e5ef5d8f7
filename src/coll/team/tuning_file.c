#include "coll/team/tuning_file.h"
#include "coll/plan/rule_text.h"
#include "core/error.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 64 << 10 };

struct known_file {
    struct known_file *next;
    const char *path;
    rdp_rules rules;
    rdp_rule room[]; /* and then the path */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct known_file *known_files;

static int no_memory(void)
{
    return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to read the file of " RDP_TUNING_VARIABLE);
}

static int read_text(const char *path, char text[MOST_BYTES + 1], size_t *length)
{
    FILE *file = fopen(path, "re");
    *length = file ? fread(text, 1, MOST_BYTES + 1, file) : 0;
    bool failed = !file || ferror(file);
    int cause = errno;
    if (file)
        fclose(file);
    if (failed)
        return RDP_FAIL(REDOP_ERR_SETTING, RDP_TUNING_VARIABLE ": cannot read %s: %s", path,
                        strerror(cause));
    if (*length > MOST_BYTES)
        return RDP_FAIL(REDOP_ERR_SETTING, RDP_TUNING_VARIABLE ": %s is over the limit of %d KiB",
                        path, MOST_BYTES >> 10);
    text[*length] = '\0';
    return REDOP_SUCCESS;
}

/* Puts it first among the known files. */
static int parse(const char *path, char *text, size_t length)
{
    size_t most = rdp_most_rules(length), path_bytes = strlen(path) + 1;
    struct known_file *file = malloc(sizeof *file + most * sizeof(rdp_rule) + path_bytes);
    if (!file)
        return no_memory();
    file->rules.each = file->room;
    rdp_text_fault fault;
    if (!rdp_rules_parse(text, length, &file->rules, &fault)) {
        free(file);
        return RDP_FAIL(REDOP_ERR_SETTING, RDP_TUNING_VARIABLE ": %s, line %d: %s", path,
                        fault.line, fault.cause);
    }
    file->path = memcpy(file->room + most, path, path_bytes);
    file->next = known_files;
    known_files = file;
    return REDOP_SUCCESS;
}

static int learn(const char *path)
{
    char *text = malloc(MOST_BYTES + 1);
    size_t length = 0;
    int status = text ? read_text(path, text, &length) : no_memory();
    if (!status)
        status = parse(path, text, length);
    free(text);
    return status;
}

int rdp_tuning_file_read(const rdp_rules **rules)
{
    *rules = NULL;
    const char *path = getenv(RDP_TUNING_VARIABLE);
    if (!path || !*path)
        return REDOP_SUCCESS;
    pthread_mutex_lock(&lock);
    const struct known_file *file = known_files;
    while (file && strcmp(file->path, path) != 0)
        file = file->next;
    int status = file ? REDOP_SUCCESS : learn(path);
    if (!status)
        *rules = file ? &file->rules : &known_files->rules;
    pthread_mutex_unlock(&lock);
    return status;
}

int rdp_tuning_file_differs(const int32_t other_digest[2])
{
    const rdp_rules *rules;
    rdp_tuning_file_read(&rules);
    int line = rules ? rdp_rules_differing_line(rules, other_digest) : 0;
    if (line)
        return RDP_FAIL(REDOP_ERR_MISMATCH,
                        RDP_TUNING_VARIABLE " differs between ranks: another rank lacks the rule "
                                            "of %s, line %d. Give all the same file",
                        getenv(RDP_TUNING_VARIABLE), line);
    return RDP_FAIL(REDOP_ERR_MISMATCH,
                    RDP_TUNING_VARIABLE " differs between ranks, of which this has %d rules: have "
                                        "the launcher pass it to all, and give all the same file",
                    rules ? rules->count : 0);
}
