#include "coll/dispatch.h"
#include "coll/engine/delegate.h"
#include "coll/engine/progress.h"
#include "coll/team/agree.h"
#include "coll/team/introduction.h"
#include "coll/team/setup.h"

#include <stdio.h>

int rdp_team_adopt(MPI_Comm comm, rdp_team **adopted)
{
    rdp_team *team = NULL;
    int status = rdp_team_create(comm, &team);
    if (!status)
        status = rdp_team_attach(team, comm);
    rdp_team_release(team);
    *adopted = status ? NULL : team;
    return status;
}

int rdp_team_prepare(rdp_team *team, MPI_Comm comm, int status)
{
    if (team && team->state == RDP_TEAM_INTRODUCED) {
        int unused;
        for (rdp_patience patience = {0, 0}; !rdp_introduction_test(team, &unused);)
            rdp_idle(&patience, true);
        rdp_introduction_count_call(team);
        if (team->state == RDP_TEAM_READY)
            return REDOP_SUCCESS;
    }
    return rdp_team_set_up(team, comm, status);
}

int rdp_refuse(rdp_team *team, int status)
{
    if (team->state == RDP_TEAM_READY && team->ring && team->pending == 0) {
        team->calls += rdp_ring_refusal_counts(team->ring);
        rdp_ring_refuse(team->ring, team->calls + 1);
    }
    return status;
}

void rdp_describe(rdp_team *team, const char *caller, MPI_Count count, const rdp_way *way)
{
    const char *node = way ? way->node : NULL, *network = way ? way->network : NULL;
    uint64_t summary = rdp_mix(rdp_mix((uintptr_t)caller + !way, (uint64_t)count), (uintptr_t)node);
    summary = rdp_mix(summary, (uintptr_t)network);
    if (team->rank != 0 || summary == team->last_described)
        return;
    team->last_described = summary;
    char text[128] = "";
    if (node)
        snprintf(text, sizeof text, "node: %s%s", node, network ? ", " : "");
    if (network)
        snprintf(text + strlen(text), sizeof text - strlen(text), "network: %s among %d", network,
                 way->members);
    fprintf(stderr, "%s: %lld elements on %d ranks: %s\n", caller, (long long)count, team->size,
            *text ? text
            : way ? "a copy"
                  : "the MPI's own collective");
}

static int keep_nothing(const void *left, const void *right, void *out, size_t count, size_t size,
                        const void *state)
{
    (void)left, (void)right, (void)state;
    memset(out, 0, count * size);
    return 0;
}

/* An allreduce of one byte whose stamps are those of no other call. */
int rdp_confer(rdp_team *team, const rdp_checked_call *checked)
{
    static const redop_op nothing = {.commutes = true};
    const rdp_call *call = &checked->call;
    char byte = 0;
    rdp_task task;
    rdp_job_open(
        &task.job, team,
        &(rdp_call){RDP_ALLREDUCE, 0, MPI_IN_PLACE, &byte, 1, MPI_BYTE, &nothing, call->comm, NULL},
        &(rdp_element){.size = 1, .loop = keep_nothing}, NULL, false);
    rdp_task_init(&task, team, false);
    rdp_shape shape = rdp_shape_of(call, &checked->element, checked->starts, false);
    task.job.signature =
        rdp_mix(task.job.signature, rdp_signature(&shape, checked->element.layout, team->size));
    task.wants_long_slots = rdp_suits_engine(team, checked) && !rdp_fits_slots(team, checked) &&
                            team->large_elements == RDP_UNASKED;
    rdp_task_run(&task);
    task.job.shape.collective = call->collective;
    /* The byte does not matter. Only a mismatch is known to every rank, and so may end the call. */
    bool is_mismatched = task.job.combiner.damage & RDP_MISMATCHED;
    int status = rdp_job_close(&task.job);
    if (is_mismatched || !task.wants_long_slots)
        return is_mismatched ? status : REDOP_SUCCESS;
    int64_t refused = team->long_slots == RDP_NO;
    rdp_verdict verdict = rdp_compare_ranks(call->comm, REDOP_SUCCESS, &refused, 1);
    if (!verdict.status)
        team->large_elements = refused || verdict.differing >= 0 ? RDP_NO : RDP_YES;
    return verdict.status;
}

/* Every rank hears of one that cannot start, and of arguments that differ. */
static int agree_to_delegate(const rdp_team *team, const rdp_call *call,
                             const rdp_delegate *delegate, int status)
{
    const char *caller = rdp_collective_name(call->collective);
    int64_t signature = (int64_t)delegate->records.signature;
    bool has_say = !team->inter || call->collective != RDP_REDUCE || call->root != MPI_PROC_NULL;
    rdp_verdict verdict = rdp_compare_ranks(call->comm, status, has_say ? &signature : NULL, 1);
    if (status || verdict.is_unknown)
        return status ? status : verdict.status;
    if (verdict.status)
        return RDP_FAIL(verdict.status, "%s could not start on rank %d: %s", caller,
                        verdict.failed_rank, redop_strerror(verdict.status));
    if (verdict.differing >= 0)
        return RDP_FAIL(REDOP_ERR_MISMATCH,
                        "%s: the ranks disagree on the collective, count, datatype or root: "
                        "REDOP_CHECK=1 says which",
                        caller);
    return REDOP_SUCCESS;
}

static __attribute__((noinline)) int delegate_blocking(rdp_team *team,
                                                       const rdp_checked_call *checked)
{
    const rdp_call *call = &checked->call;
    if (team->settings.verbose)
        rdp_describe(team, rdp_collective_name(call->collective), call->count, NULL);
    rdp_job job;
    rdp_delegate delegate;
    rdp_job_open(&job, team, call, &checked->element, checked->starts, false);
    int status = rdp_delegate_open(&delegate, &job, team, call->comm);
    status = agree_to_delegate(team, call, &delegate, status);
    rdp_note(&job.combiner, status);
    if (!status)
        rdp_delegate_run(&delegate);
    rdp_delegate_close(&delegate);
    return rdp_job_close(&job);
}

int rdp_finish_posted(rdp_team *team, const rdp_known_plan *known, rdp_call call,
                      rdp_element element)
{
    rdp_task task;
    rdp_engine_of(team)->known = known;
    rdp_job_open(&task.job, team, &call, &element, NULL, false);
    rdp_task_init(&task, team, true);
    rdp_task_run(&task);
    return rdp_job_close(&task.job);
}

int rdp_run_blocking(rdp_team *team, const rdp_checked_call *checked)
{
    if (!rdp_suits_engine(team, checked) || !rdp_fits_slots(team, checked)) {
        int status = team->state == RDP_TEAM_READY ? rdp_confer(team, checked) : REDOP_SUCCESS;
        if (status)
            return status;
        if (!rdp_suits_engine(team, checked) || !rdp_fits_slots(team, checked))
            return delegate_blocking(team, checked);
    }
    rdp_task task;
    rdp_task_open(&task, team, checked);
    rdp_task_run(&task);
    if (team->settings.verbose && task.job.inputs > 0)
        rdp_describe(team, rdp_collective_name(checked->call.collective), checked->call.count,
                     &task.way);
    /* The engine's messages go on a communicator that only returns errors. */
    if (task.job.combiner.status == REDOP_ERR_MPI)
        PMPI_Comm_call_errhandler(checked->call.comm, MPI_ERR_OTHER);
    return rdp_job_close(&task.job);
}
