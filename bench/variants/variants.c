#include "variants.h"
#include "device_calls.h"
#include "devices/device.h"
#include "exchange.h"
#include "merges.h"
#include "mpi_calls.h"
#include "redop_calls.h"
#include "support/failure.h"
#include "support/util.h"
#include "totals.h"
#include "workloads/functions.h"

#include <stdlib.h>

/* ---- Where a variant fits ---- */

static const char *needs_elements(const options *chosen)
{
    return is_elementwise(chosen->operation) ? NULL : "is for elementwise ops";
}

static const char *needs_builtin(const options *chosen)
{
    return chosen->operation->builtin_name ? NULL : "needs an op and a type that MPI has built in";
}

static const char *needs_fields(const options *chosen)
{
    return chosen->operation->field_ops[0] ? NULL : "needs --op record";
}

static const char *needs_peers(const options *chosen)
{
    return chosen->collective.kind == REDUCE_LOCAL ? "is not for reduce_local"
                                                   : needs_elements(chosen);
}

static const char *needs_device(const options *chosen)
{
    return chosen->device == REDOP_DEVICE_CPU ? "needs --device cuda or mic"
                                              : needs_elements(chosen);
}

static const char *needs_total(const options *chosen)
{
    return chosen->operation->binades ? NULL : "needs --op exact-sum or exact-dot, or a -wide one";
}

static const char *needs_sorted(const options *chosen)
{
    return chosen->operation->sorted ? NULL : "needs --op union or sparse-sum";
}

static const char *needs_doubles_for_all(const options *chosen)
{
    bool fits = chosen->collective.kind == ALLREDUCE && !chosen->in_place &&
                chosen->operation == find_operation("sum", "float64");
    return fits ? NULL : "needs an allreduce that is not in place, with the sum of float64";
}

static const char *needs_request(const options *chosen)
{
    return chosen->collective.form == BLOCKING ? "needs a nonblocking or persistent collective"
                                               : NULL;
}

static const char *needs_other_build(const options *chosen)
{
    return chosen->other_build ? needs_elements(chosen) : "needs --other-build";
}

static const char *needs_other_peers(const options *chosen)
{
    return chosen->other_build ? needs_peers(chosen) : needs_other_build(chosen);
}

static const char *needs_one_double(const options *chosen)
{
    bool fits = chosen->collective.kind == ALLREDUCE && chosen->size_count == 1 &&
                chosen->sizes[0] == sizeof(double) &&
                chosen->operation == find_operation("sum", "float64");
    return fits ? NULL : "needs an allreduce of --sizes 8, with the sum of float64";
}

/* ---- How it gets its op ---- */

static unsigned flags_of(const contender *self)
{
    return self->chosen->operation->ordered ? 0 : REDOP_COMMUTES;
}

static bool adopt(contender *self, int status)
{
    self->mpi_op = self->redop->mpi_op(self->op);
    return succeeded_in(self->redop, status);
}

static bool open_builtin(contender *self)
{
    self->mpi_op = self->chosen->operation->builtin;
    return true;
}

static bool open_fields(contender *self)
{
    const operation *op = self->chosen->operation;
    for (int field = 0; field < MAX_FIELDS; field++)
        self->field_ops[field] = find_operation(op->field_ops[field], op->type)->builtin;
    return true;
}

static bool open_function(contender *self, const user_function *function)
{
    MPI_Op_create(function->plain, !self->chosen->operation->ordered, &self->mpi_op);
    self->owns_mpi_op = true;
    return true;
}

static bool open_plain(contender *self)
{
    return open_function(self, find_tuned_function(self->chosen->operation->name));
}

static bool open_best_of_mpi(contender *self)
{
    return self->chosen->operation->builtin_name ? open_builtin(self) : open_plain(self);
}

static bool open_untuned(contender *self)
{
    return open_function(self, find_untuned_function(self->chosen->operation->name));
}

static bool open_closure(contender *self)
{
    redop_fn *closure = find_tuned_function(self->chosen->operation->name)->closure;
    return adopt(self, self->redop->create(closure, NULL, NULL, flags_of(self), &self->op));
}

/* redop reads the variable each time it makes an op. */
static bool open_closure_through(contender *self, const char *trampoline)
{
    static const char name[] = "REDOP_TRAMPOLINE";
    const char *current = getenv(name);
    char *saved = current ? strdup(current) : NULL;
    bool opened = setenv(name, trampoline, 1) == 0 ? open_closure(self) : fail("out of memory");
    if (saved)
        setenv(name, saved, 1);
    else
        unsetenv(name);
    free(saved);
    return opened;
}

static bool open_libffi(contender *self)
{
    return open_closure_through(self, "libffi");
}

static bool open_thunk(contender *self)
{
    return open_closure_through(self, "static");
}

static bool open_kernel_from(contender *self, kernel_finder *find)
{
    const operation *op = self->chosen->operation;
    if (op->create_ready_made)
        return adopt(self, op->create_ready_made(self->redop, &self->op));
    return adopt(self,
                 self->redop->create_kernel(find(op->name), op->state, flags_of(self), &self->op));
}

static bool open_kernel(contender *self)
{
    return open_kernel_from(self, find_kernel);
}

static bool open_device_kernel(contender *self)
{
    return open_kernel_from(self, device.find_kernel) &&
           succeeded(redop_set_device(self->op, self->chosen->device, device_index));
}

static bool open_wrapped(contender *self)
{
    return succeeded(redop_wrap(self->chosen->operation->builtin, &self->op));
}

/* ---- The table ---- */

/* clang-format off */
const variant variants[] = {
    {"builtin", "the built-in op, such as MPI_SUM, under MPI's collective",
     needs_builtin, open_builtin, &mpi_steps, &host_memory, .usual = CPU, .baseline = CPU},
    {"pmpi", "the built-in op under PMPI's collective, unseen by a preloaded library",
     needs_builtin, open_builtin, &pmpi_steps, .memory = &host_memory},
    {"separate", "one MPI collective with a built-in op for each field of a record",
     needs_fields, open_fields, &mpi_steps_by_field, &host_memory, .outcome = REDUCED_BY_FIELD,
     .usual = CPU, .baseline = CPU},
    {"plain", "an MPI_Op_create function, vectorised at -O3, under MPI's collective",
     needs_elements, open_plain, &mpi_steps, &host_memory, .usual = CPU, .baseline = CPU},
    {"plain-o2", "an MPI_Op_create function at plain -O2, under MPI's collective",
     needs_elements, open_untuned, &mpi_steps, .memory = &host_memory},
    {"closure", "the vectorised function as a redop closure, under MPI's collective",
     needs_elements, open_closure, &mpi_steps, &host_memory, .usual = CPU, .is_detail = true},
    {"closure-libffi", "the closure through libffi, under MPI's collective",
     needs_elements, open_libffi, &mpi_steps, .memory = &host_memory},
    {"closure-thunk", "the closure through a compiled thunk, under MPI's collective",
     needs_elements, open_thunk, &mpi_steps, .memory = &host_memory},
    {"kernel", "a redop kernel under MPI's collective",
     needs_elements, open_kernel, &mpi_steps, &host_memory, .usual = CPU, .is_detail = true},
    {"redop-builtin", "the built-in op, wrapped, under redop's collective",
     needs_builtin, open_wrapped, &redop_steps, .memory = &host_memory},
    {"redop-closure", "a redop closure under redop's collective",
     needs_elements, open_closure, &redop_steps, &host_memory, .usual = CPU, .is_detail = true},
    {"redop-kernel", "a redop kernel on the CPU, under redop's collective",
     needs_elements, open_kernel, &redop_steps, &host_memory, .usual = CPU | MIC, .baseline = MIC},
    {"redop-alloc", "a redop kernel under redop's collective, on redop_alloc buffers",
     needs_peers, open_kernel, &redop_steps, &shared_memory, .usual = CPU},

    {"redop-alone", "redop-alloc, on buffers that each rank allocated alone",
     needs_peers, open_kernel, &redop_steps, .memory = &lone_shared_memory},
    {"redop-malloc", "a redop kernel under redop's collective, on malloc's buffers",
     needs_peers, open_kernel, &redop_steps, .memory = &malloc_memory},
    {"mpi-malloc", "the built-in op, or else plain's, under MPI's collective, on malloc's buffers",
     needs_peers, open_best_of_mpi, &mpi_steps, .memory = &malloc_memory},
    {"mpi-alloc-mem", "the built-in op, or else plain's, on MPI_Alloc_mem's buffers",
     needs_peers, open_best_of_mpi, &mpi_steps, .memory = &mpi_memory},

    {"mpi-blocking", "the built-in op, or else plain's, under MPI's blocking collective",
     needs_request, open_best_of_mpi, &mpi_steps, &host_memory, .blocks = true},
    {"redop-blocking", "a redop kernel under redop's blocking collective",
     needs_request, open_kernel, &redop_steps, &host_memory, .usual = CPU, .blocks = true},
    {"bare-exchange", "no library: each rank stores one double in shared memory, and adds all",
     needs_one_double, open_exchange, &exchange_steps, .memory = &host_memory},
    {"bare-lines", "the same, with a cache line for each rank",
     needs_one_double, open_exchange, &line_each_steps, .memory = &host_memory},

    {"other-closure", "redop-closure, by the other build of redop",
     needs_other_build, open_closure, &redop_steps, &host_memory, .other_build = true},
    {"other-kernel", "redop-kernel, by the other build of redop",
     needs_other_build, open_kernel, &redop_steps, &host_memory, .usual = CPU,
     .other_build = true},
    {"other-alloc", "redop-alloc, by the other build of redop",
     needs_other_peers, open_kernel, &redop_steps, &other_shared_memory, .usual = CPU,
     .other_build = true},

    {"host-route", "device buffers: copy to the host, MPI's collective, copy back",
     needs_device, open_best_of_mpi, &host_route_steps, &device.memory, &device.staging,
     .usual = CUDA, .baseline = CUDA},
    {"device-copy", "a copy within the device, with the memory traffic of one combine",
     needs_device, NULL, &device_copy_steps, &device.memory, .outcome = COPIED_AND_A_HALF,
     .usual = CUDA},
    {"device-resident", "a redop kernel on the device, on its buffers, under redop's collective",
     needs_device, open_device_kernel, &redop_steps, &device.memory, .usual = CUDA | MIC},
    {"device-transfer", "only the copies of one combine: two operands to the device, one back",
     needs_device, NULL, &transfer_steps, &host_memory, &device.memory, COPIED, .usual = MIC},
    {"device-staged", "a redop kernel on the device, on host buffers, under redop's collective",
     needs_device, open_device_kernel, &redop_steps, &host_memory, .usual = MIC},
    {"device-mpi", "a redop kernel on the device, on host buffers, under MPI's collective",
     needs_device, open_device_kernel, &mpi_steps, .memory = &host_memory},

    {"in-order", "a loop that adds in order, then MPI_Allreduce",
     needs_total, NULL, &in_order_steps, &host_memory, .outcome = ROUNDED_TOTAL,
     .usual = CPU, .baseline = CPU},
    {"vectorised", "a vectorised, inexact sum, then MPI_Allreduce",
     needs_total, NULL, &vectorised_steps, &host_memory, .outcome = ROUNDED_TOTAL,
     .usual = CPU},
    {"exact", "redop_exact_sum or redop_exact_dot",
     needs_total, NULL, &exact_steps, &host_memory, .outcome = EXACT_TOTAL, .usual = CPU},

    {"allgatherv", "MPI_Allgatherv, then redop's merging loop on every rank",
     needs_sorted, NULL, &allgatherv_steps, &host_memory, .outcome = MERGED,
     .usual = CPU, .baseline = CPU},
    {"tree-bcast", "redop's merging loop up a tree of MPI_Send and MPI_Recv, then MPI_Bcast",
     needs_sorted, NULL, &tree_steps, &host_memory, .outcome = MERGED, .usual = CPU},
    {"redop-sorted", "the ready-made op under redop_allreducev",
     needs_sorted, open_sorted, &sorted_steps, &host_memory, .outcome = MERGED, .usual = CPU},
    {"redop-merge", "the sum as a merge op, under redop_allreducev",
     needs_doubles_for_all, open_merged_sum, &merged_sum_steps, .memory = &host_memory},
    {"redop-merge-pure", "the same, with REDOP_PURE",
     needs_doubles_for_all, open_pure_merged_sum, &merged_sum_steps, .memory = &host_memory},
};
/* clang-format on */

const size_t variant_count = LENGTH(variants);
_Static_assert(LENGTH(variants) <= MAX_VARIANTS, "a lineup holds every variant");
