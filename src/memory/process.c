#include "memory/process.h"
#include "memory/fork.h"

#include <errno.h>
#include <link.h>
#include <string.h>

#define TEXT_OF(x) #x
#define TEXT(x) TEXT_OF(x)
#define NOTE_NAME "redop.a"

__attribute__((used)) rdp_arena *rdp_joined_arena;

/* Each copy has an ELF note that leads to its pointer. */
struct note {
    ElfW(Nhdr) header;
    char name[sizeof NOTE_NAME];
    int32_t distance;
};

/* clang-format off */
__asm__(".pushsection .note.redop, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, " TEXT(RDP_ARENA_LAYOUT) "\n"
        ".asciz \"" NOTE_NAME "\"\n"
        ".long rdp_joined_arena - .\n"
        ".popsection");
/* clang-format on */

static rdp_arena *search_notes(const char *at, size_t bytes)
{
    for (const char *end = at + bytes; end - at >= (ptrdiff_t)sizeof(struct note);) {
        const struct note *note = (const struct note *)at;
        if (note->header.n_type == RDP_ARENA_LAYOUT && note->header.n_namesz == sizeof NOTE_NAME &&
            memcmp(note->name, NOTE_NAME, sizeof NOTE_NAME) == 0)
            return *(rdp_arena **)((intptr_t)&note->distance + note->distance);
        at += sizeof note->header + (note->header.n_namesz + 3) / 4 * 4 +
              (note->header.n_descsz + 3) / 4 * 4;
    }
    return NULL;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    rdp_arena **arena = found;
    for (int i = 0; i < object->dlpi_phnum && !*arena; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE && segment->p_align == 4)
            *arena = search_notes((char *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz);
    }
    return *arena != NULL;
}

/* fork is no cancellation point, and sets errno only if it fails. */
static void run_step(void (*step)(rdp_arena *))
{
    int error = errno, cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    step(rdp_joined_arena);
    pthread_setcancelstate(cancellation, NULL);
    errno = error;
}

static void prepare(void)
{
    run_step(rdp_fork_prepare);
}

static void parent(void)
{
    run_step(rdp_fork_parent);
}

static void child(void)
{
    run_step(rdp_fork_child);
}

/* The handlers are registered this early so that the program's own, which may use its blocks, run
 * before the copy is made and after it is in place. */
rdp_arena *rdp_process_join(void)
{
    static rdp_arena own = {.lock = PTHREAD_MUTEX_INITIALIZER};
    rdp_arena *found = NULL;
    dl_iterate_phdr(search_object, &found);
    rdp_joined_arena = found ? found : &own;
    if (!found && pthread_atfork(prepare, parent, child) != 0)
        own.state = RDP_UNABLE;
    return rdp_joined_arena;
}
