/* An entry is the image, the whole key, and a checksum of both. So the hash in its name only finds
 * it, and a collision is a miss. */
#include "devices/cuda/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { MAX_FOLDER_BYTES = 64 << 20, HASH_DIGITS = 16 };

/* An entry's time says when it was last used, to within this: many ranks may be reading it. */
enum { TOUCH_SECONDS = 3600 };

#define SUFFIX ".kernel"

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* FNV-1a. */
static uint64_t hash(uint64_t sum, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return sum;
}

static bool entry_path(const char *key, char path[PATH_MAX])
{
    static const struct {
        const char *variable, *below;
    } places[] = {
        {"REDOP_CUDA_CACHE", ""}, {"XDG_CACHE_HOME", "/redop"}, {"HOME", "/.cache/redop"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *folder = secure_getenv(places[i].variable);
        if (folder && *folder)
            return strcmp(folder, "off") != 0 &&
                   snprintf(path, PATH_MAX, "%s%s/%016llx" SUFFIX, folder, places[i].below,
                            (unsigned long long)hash(HASH_START, key, strlen(key))) < PATH_MAX;
    }
    return false;
}

static bool is_intact(const char *entry, size_t size, const char *key)
{
    uint64_t sum;
    size_t key_size = strlen(key);
    if (size <= key_size + sizeof sum)
        return false;
    size -= sizeof sum;
    memcpy(&sum, entry + size, sizeof sum);
    return memcmp(entry + size - key_size, key, key_size) == 0 &&
           sum == hash(HASH_START, entry, size);
}

char *rdp_cuda_cache_read(const char *key, size_t *size)
{
    char path[PATH_MAX];
    int file = entry_path(key, path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return NULL;
    /* An entry is code that this process will run, so another user's is not taken. */
    struct stat about;
    char *entry = NULL;
    if (fstat(file, &about) == 0 && S_ISREG(about.st_mode) && about.st_uid == geteuid() &&
        about.st_size > 0 && about.st_size <= MAX_FOLDER_BYTES)
        entry = malloc((size_t)about.st_size);
    if (entry && (read(file, entry, (size_t)about.st_size) != about.st_size ||
                  !is_intact(entry, (size_t)about.st_size, key))) {
        free(entry);
        entry = NULL;
    }
    if (entry) {
        *size = (size_t)about.st_size - strlen(key) - sizeof(uint64_t);
        if (time(NULL) - about.st_mtime > TOUCH_SECONDS)
            futimens(file, NULL);
    }
    close(file);
    return entry;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* An entry, or a draft that a killed process left. The folder may hold anything else. */
static int has_our_name(const struct dirent *file)
{
    const char *suffix = file->d_name + strspn(file->d_name, "0123456789abcdef");
    if (suffix != file->d_name + HASH_DIGITS || strncmp(suffix, SUFFIX, strlen(SUFFIX)) != 0)
        return false;
    const char *rest = suffix + strlen(SUFFIX);
    return !*rest || (*rest == '.' && strlen(rest) == strlen(".XXXXXX"));
}

struct listed {
    const char *name;
    time_t used;
    off_t size;
};

static int newest_first(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

/* A process that is reading an evicted entry still gets all of it. */
static void evict(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    struct dirent **files = NULL;
    int count = scandirat(folder, ".", &files, has_our_name, NULL);
    struct listed *own = count > 0 ? malloc((size_t)count * sizeof *own) : NULL;
    size_t own_count = 0;
    for (int i = 0; own && i < count; i++) {
        struct stat about;
        if (fstatat(folder, files[i]->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(about.st_mode) && about.st_uid == geteuid())
            own[own_count++] = (struct listed){files[i]->d_name, about.st_mtime, about.st_size};
    }
    if (own)
        qsort(own, own_count, sizeof *own, newest_first);
    off_t total = 0;
    for (size_t i = 0; i < own_count; i++) {
        total += own[i].size;
        if (total > MAX_FOLDER_BYTES)
            unlinkat(folder, own[i].name, 0);
    }
    for (int i = 0; i < count; i++)
        free(files[i]);
    free(files);
    free(own);
    close(folder);
}

void rdp_cuda_cache_write(const char *key, const char *image, size_t size)
{
    char path[PATH_MAX], draft[PATH_MAX + 8];
    if (!entry_path(key, path))
        return;
    make_folders(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    size_t key_size = strlen(key);
    uint64_t sum = hash(hash(HASH_START, image, size), key, key_size);
    struct iovec parts[] = {{(void *)image, size}, {(void *)key, key_size}, {&sum, sizeof sum}};
    bool written = writev(file, parts, 3) == (ssize_t)(size + key_size + sizeof sum);
    if (close(file) != 0 || !written || rename(draft, path) != 0)
        unlink(draft);
    strrchr(path, '/')[1] = '\0';
    evict(path);
}
