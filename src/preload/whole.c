#include "preload/whole.h"
#include "preload/buffers.h"

#include <stdlib.h>
#include <string.h>

/* The MPIs' own buffers come from malloc, and a function may count on its alignment. */
enum { MALLOC_ALIGNMENT = _Alignof(max_align_t), ALIGNMENT = 64 };
enum { SHORT_BYTES = 1024, MOST_PADDING = 4096 };

typedef struct job {
    const rdp_reduction *call;
    const rdp_user_op *op;
    size_t bytes;
    char *operands[2]; /* buffers in this rank's layout, made at the first need */
    char *allocated;
    char short_room[2 * SHORT_BYTES];
} job;

/* A function that assigns whole structs touches the padding before and after the data too. */
static bool make_operands(job *work)
{
    const rdp_layout *layout = work->op->layout;
    ptrdiff_t offset;
    size_t data = rdp_layout_span(layout, (size_t)work->call->count, &offset);
    size_t padding = work->op->map ? (size_t)llabs(layout->extent) : 0;
    padding = padding < MOST_PADDING ? padding : MOST_PADDING;
    size_t each = data + 2 * padding + ALIGNMENT;
    char *room = work->short_room;
    if (each > SHORT_BYTES)
        room = work->allocated = each <= SIZE_MAX / 2 ? malloc(2 * each) : NULL;
    for (size_t i = 0; room && i < 2; i++) {
        char *base = rdp_displace(room + i * each + padding, -offset);
        work->operands[i] = rdp_displace(base, (ptrdiff_t)(-(uintptr_t)base % ALIGNMENT));
    }
    return room != NULL;
}

static void pack(const job *work, void *packed, const void *buffer)
{
    if (work->op->map)
        rdp_typemap_pack(work->op->map, packed, buffer, (size_t)work->call->count);
    else
        memcpy(packed, buffer, work->bytes);
}

static void *unpack(const job *work, void *buffer, const void *packed)
{
    if (work->op->map)
        rdp_typemap_unpack(work->op->map, buffer, packed, (size_t)work->call->count);
    else
        memcpy(buffer, packed, work->bytes);
    return buffer;
}

static bool serves_as_it_is(const job *work, const void *packed)
{
    return !work->op->map && (uintptr_t)packed % MALLOC_ALIGNMENT == 0;
}

/* count is 1. */
static int combine(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)count, (void)type;
    job *work = data;
    bool copies_in = !work->op->is_redops || !serves_as_it_is(work, in);
    bool copies_out = !serves_as_it_is(work, inout);
    if ((copies_in || copies_out) && !work->operands[1] && !make_operands(work))
        return redop_fail(REDOP_ERR_NO_MEMORY, "no memory for the operands of the program's op");
    const void *left = copies_in ? unpack(work, work->operands[0], in) : in;
    void *right = copies_out ? unpack(work, work->operands[1], inout) : inout;
    const rdp_reduction *call = work->call;
    int status = RDP_MPI(PMPI_Reduce_local, left, right, (int)call->count, call->type, call->op);
    if (copies_out)
        pack(work, inout, right);
    return status;
}

typedef struct setting {
    const rdp_user_op *op;
    bool has_result;
} setting;

static int run_packed(rdp_team *context, const rdp_reduction *call, const rdp_method *method,
                      const job *work, bool has_result)
{
    _Alignas(ALIGNMENT) char short_room[SHORT_BYTES];
    char *packed = work->bytes <= SHORT_BYTES ? short_room : malloc(work->bytes);
    if (!packed)
        return rdp_raise_on(call->comm, MPI_ERR_NO_MEM);
    pack(work, packed, call->send == MPI_IN_PLACE ? call->recv : call->send);
    rdp_reduction one = *call;
    one.send = has_result ? MPI_IN_PLACE : packed;
    one.recv = has_result ? packed : NULL;
    int code = rdp_engine_run(context, &one, method);
    if (has_result && code == MPI_SUCCESS)
        unpack(work, call->recv, packed);
    if (packed != short_room)
        free(packed);
    return code;
}

static int run(rdp_team *context, const rdp_reduction *call, const void *data)
{
    const setting *given = data;
    job work; /* An initialiser would clear the room. */
    work.call = call;
    work.op = given->op;
    work.bytes = (size_t)(call->count * given->op->layout->size);
    work.operands[0] = work.operands[1] = work.allocated = NULL;
    rdp_method method;
    rdp_method_of_bytes(&method, combine, &work, given->op->commutes, work.bytes);
    rdp_reduction one = *call;
    one.count = 1;
    one.type = MPI_BYTE;
    int code = given->op->map ? run_packed(context, &one, &method, &work, given->has_result)
                              : rdp_engine_run(context, &one, &method);
    free(work.allocated);
    return code;
}

int rdp_run_whole(const rdp_record *record, const rdp_reduction *call, const rdp_user_op *op)
{
    setting given = {op, rdp_gives_result(call, record->rank)};
    return rdp_run_on_host(record, call, op->layout, op->map != NULL, run, &given);
}
