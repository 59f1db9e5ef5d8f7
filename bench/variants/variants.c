#include "variants.h"
#include "device_calls.h"
#include "devices/device.h"
#include "support/failure.h"
#include "support/util.h"
#include "totals.h"
#include "workloads/functions.h"

#include <stdlib.h>
#include <strings.h>

/* ---- Where a variant fits ---- */

static const char *needs_elements(const options *chosen)
{
    return chosen->operation->binades ? "is for elementwise ops" : NULL;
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
    return chosen->collective == REDUCE_LOCAL ? "is not for reduce_local" : needs_elements(chosen);
}

static const char *needs_device(const options *chosen)
{
    return chosen->device == REDOP_DEVICE_CPU ? "needs --device cuda or mic"
                                              : needs_elements(chosen);
}

static const char *needs_total(const options *chosen)
{
    return chosen->operation->binades ? NULL : "needs --op exact-sum or exact-sum-wide";
}

/* ---- How it gets its op ---- */

static unsigned flags_of(const contender *self)
{
    return self->chosen->operation->ordered ? 0 : REDOP_COMMUTES;
}

static bool adopt(contender *self, int status)
{
    self->mpi_op = redop_mpi_op(self->op);
    return succeeded(status);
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
    return adopt(self, redop_create(closure, NULL, NULL, flags_of(self), &self->op));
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
        return adopt(self, op->create_ready_made(&self->op));
    return adopt(self, redop_create_kernel(find(op->name), op->state, flags_of(self), &self->op));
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
static const variant variants[] = {
    {"builtin", "the built-in op, such as MPI_SUM, under MPI's collective",
     needs_builtin, open_builtin, call_mpi, &host_memory, .usual = CPU, .baseline = CPU},
    {"pmpi", "the built-in op under PMPI's collective, unseen by a preloaded library",
     needs_builtin, open_builtin, call_pmpi, .memory = &host_memory},
    {"separate", "one MPI collective with a built-in op for each field of a record",
     needs_fields, open_fields, call_mpi_by_field, &host_memory, .outcome = REDUCED_BY_FIELD,
     .usual = CPU, .baseline = CPU},
    {"plain", "an MPI_Op_create function, vectorised at -O3, under MPI's collective",
     needs_elements, open_plain, call_mpi, &host_memory, .usual = CPU, .baseline = CPU},
    {"plain-o2", "an MPI_Op_create function at plain -O2, under MPI's collective",
     needs_elements, open_untuned, call_mpi, .memory = &host_memory},
    {"closure", "the vectorised function as a redop closure, under MPI's collective",
     needs_elements, open_closure, call_mpi, &host_memory, .usual = CPU},
    {"closure-libffi", "the closure through libffi, under MPI's collective",
     needs_elements, open_libffi, call_mpi, .memory = &host_memory},
    {"closure-thunk", "the closure through a compiled thunk, under MPI's collective",
     needs_elements, open_thunk, call_mpi, .memory = &host_memory},
    {"kernel", "a redop kernel under MPI's collective",
     needs_elements, open_kernel, call_mpi, &host_memory, .usual = CPU},
    {"redop-builtin", "the built-in op, wrapped, under redop's collective",
     needs_builtin, open_wrapped, call_redop, .memory = &host_memory},
    {"redop-closure", "a redop closure under redop's collective",
     needs_elements, open_closure, call_redop, &host_memory, .usual = CPU},
    {"redop-kernel", "a redop kernel on the CPU, under redop's collective",
     needs_elements, open_kernel, call_redop, &host_memory, .usual = CPU | MIC, .baseline = MIC},
    {"redop-alloc", "a redop kernel under redop's collective, on redop_alloc buffers",
     needs_peers, open_kernel, call_redop, &shared_memory, .usual = CPU},

    {"host-route", "device buffers: copy to the host, MPI's collective, copy back",
     needs_device, open_best_of_mpi, call_through_host, &device.memory, &device.staging,
     .usual = CUDA, .baseline = CUDA},
    {"device-copy", "a copy within the device, with the memory traffic of one combine",
     needs_device, NULL, call_device_copy, &device.memory, .outcome = COPIED_AND_A_HALF,
     .usual = CUDA},
    {"device-resident", "a redop kernel on the device, on its buffers, under redop's collective",
     needs_device, open_device_kernel, call_redop, &device.memory, .usual = CUDA | MIC},
    {"device-transfer", "only the copies of one combine: two operands to the device, one back",
     needs_device, NULL, call_transfer, &host_memory, &device.memory, COPIED, .usual = MIC},
    {"device-staged", "a redop kernel on the device, on host buffers, under redop's collective",
     needs_device, open_device_kernel, call_redop, &host_memory, .usual = MIC},
    {"device-mpi", "a redop kernel on the device, on host buffers, under MPI's collective",
     needs_device, open_device_kernel, call_mpi, .memory = &host_memory},

    {"in-order", "a loop that adds in order, then MPI_Allreduce",
     needs_total, NULL, call_in_order_total, &host_memory, .outcome = ROUNDED_TOTAL,
     .usual = CPU, .baseline = CPU},
    {"vectorised", "a vectorised, inexact sum, then MPI_Allreduce",
     needs_total, NULL, call_vectorised_total, &host_memory, .outcome = ROUNDED_TOTAL,
     .usual = CPU},
    {"exact", "redop_exact_sum",
     needs_total, NULL, call_exact_total, &host_memory, .outcome = EXACT_TOTAL, .usual = CPU},
};
/* clang-format on */

static const char control[] = "control";
_Static_assert(LENGTH(variants) < MAX_CONTENDERS, "a lineup holds every variant and the control");

void print_variants(void)
{
    for (size_t i = 0; i < LENGTH(variants); i++)
        printf("  %-16s %s\n", variants[i].name, variants[i].summary);
    printf("  %-16s %s\n", control, "the baseline once more, to show the noise");
}

/* ---- Choosing from it ---- */

static void enter(lineup *all, const options *chosen, const char *name, const variant *row)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->members[i].name == name)
            return;
    all->members[all->count++] = (contender){.name = name, .variant = row, .chosen = chosen};
}

static bool is_named(const char *text, size_t length, const char *name)
{
    return strlen(name) == length && strncasecmp(text, name, length) == 0;
}

static bool enter_by_name(lineup *all, const options *chosen, const char *name, size_t length)
{
    char fitting[512] = "";
    for (const variant *row = variants; row < variants + LENGTH(variants); row++) {
        const char *obstacle = row->obstacle(chosen);
        if (is_named(name, length, row->name)) {
            enter(all, chosen, row->name, row);
            return !obstacle || fail("the variant %s %s", row->name, obstacle);
        }
        if (!obstacle)
            add_to_list(fitting, sizeof fitting, row->name);
    }
    return fail("unknown variant \"%.*s\": choose from %s", (int)length, name, fitting);
}

static void enter_all(lineup *all, const options *chosen, bool only_usual)
{
    enter(all, chosen, control, all->members[0].variant);
    for (const variant *row = variants; row < variants + LENGTH(variants); row++)
        if ((!only_usual || row->usual & 1U << chosen->device) && !row->obstacle(chosen))
            enter(all, chosen, row->name, row);
}

static bool enter_baseline(lineup *all, const options *chosen)
{
    if (chosen->baseline)
        return enter_by_name(all, chosen, chosen->baseline, strlen(chosen->baseline));
    for (const variant *row = variants; row < variants + LENGTH(variants); row++)
        if (row->baseline & 1U << chosen->device && !row->obstacle(chosen))
            return enter_by_name(all, chosen, row->name, strlen(row->name));
    return fail("--op %s does not run on --device %s", chosen->operation->op,
                device_names[chosen->device]);
}

bool choose_lineup(const options *chosen, lineup *all)
{
    all->count = 0;
    if (!enter_baseline(all, chosen))
        return false;
    if (!chosen->variants) {
        enter_all(all, chosen, true);
        return true;
    }
    for (const char *name = chosen->variants;; name++) {
        name += strspn(name, " ");
        size_t length = strcspn(name, ",");
        if (is_named(name, length, "all"))
            enter_all(all, chosen, false);
        else if (is_named(name, length, control))
            enter(all, chosen, control, all->members[0].variant);
        else if (!enter_by_name(all, chosen, name, length))
            return false;
        name += length;
        if (!*name)
            return true;
    }
}

bool open_lineup(lineup *all)
{
    for (contender *self = all->members; self < all->members + all->count; self++) {
        const operation *op = self->chosen->operation;
        self->type = op->basic;
        if (op->basics) {
            MPI_Type_contiguous(op->basics, op->basic, &self->type);
            MPI_Type_commit(&self->type);
            self->owns_type = true;
        }
        if (self->variant->open && !self->variant->open(self))
            return false;
    }
    return true;
}

void close_lineup(lineup *all)
{
    for (contender *self = all->members; self < all->members + all->count; self++) {
        succeeded(redop_free(&self->op));
        if (self->owns_mpi_op)
            MPI_Op_free(&self->mpi_op);
        if (self->owns_type)
            MPI_Type_free(&self->type);
    }
}
