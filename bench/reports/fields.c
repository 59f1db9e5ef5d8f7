#include "fields.h"
#include "doubts.h"
#include "support/failure.h"

#include <math.h>

field_list run_fields(const report *run)
{
    const options *chosen = run->chosen;
    const operation *op = chosen->operation;
    const machine *here = run->here;
    return (field_list){{
        {"collective", TEXT, chosen->collective.name, 0},
        {"op", TEXT, op->op, 0},
        {"type", TEXT, op->type, 0},
        {"builtin_op", TEXT, op->builtin_name ? op->builtin_name : "", 0},
        {"baseline", TEXT, run->all->members[0].name, 0},
        {"mode", TEXT, mode_names[chosen->mode], 0},
        {"buffers", TEXT, buffer_names[chosen->buffers], 0},
        {"in_place", FLAG, NULL, chosen->in_place},
        {"root", WHOLE, NULL,
         chosen->collective.kind == REDUCE ? (double)chosen->collective.root : NAN},
        {"ranks", WHOLE, NULL, world_size},
        {"nodes", WHOLE, NULL, here->nodes},
        {"binding", TEXT, here->binding, 0},
        {"oversubscribed", FLAG, NULL, here->oversubscribed},
        {"device", TEXT, device_names[chosen->device], 0},
        {"device_name", TEXT, run->device, 0},
        {"cpu", TEXT, here->cpu, 0},
        {"isa", TEXT, run->isa, 0},
        {"trampoline", TEXT, run->trampoline, 0},
        {"mpi", TEXT, here->mpi, 0},
        {"redop", TEXT, redop_version(), 0},
        {"started", TEXT, run->started, 0},
        {"settings", TEXT, run->settings, 0},
        {"command", TEXT, run->command, 0},
        {"other_build", TEXT, run->other_build, 0},
    }};
}

field_list row_fields(const report *run, const size_results *size, size_t member)
{
    const result *r = &size->results[member];
    size_t count = size->bytes / run->chosen->operation->size;
    return (field_list){{
        {"bytes", WHOLE, NULL, (double)size->bytes},
        {"count", WHOLE, NULL, (double)count},
        {"variant", TEXT, run->all->members[member].name, 0},
        {"median_us", REAL, NULL, r->median * 1e6},
        {"min_us", REAL, NULL, r->minimum * 1e6},
        {"p95_us", REAL, NULL, r->p95 * 1e6},
        {"gb_per_s", REAL, NULL, r->rate / 1e9},
        {"bus_gb_per_s", REAL, NULL, r->bus_rate / 1e9},
        {"speedup", REAL, NULL, r->speedup.value},
        {"speedup_low", REAL, NULL, r->speedup.low},
        {"speedup_high", REAL, NULL, r->speedup.high},
        {"added_us", REAL, NULL, r->added * 1e6},
        {"ceiling_gb_per_s", REAL, NULL, size->ceiling / 1e9},
        {"iterations", WHOLE, NULL, (double)size->iterations},
        {"rounds", WHOLE, NULL, (double)size->rounds},
        {"calls_per_iteration", WHOLE, NULL, (double)size->calls_per_iteration},
    }};
}

field_list later_row_fields(const report *run, const size_results *size, size_t member)
{
    static doubt_text causes;
    causes = describe_doubts(doubts_of(run, size, 1));
    const result *r = &size->results[member];
    return (field_list){{
        {"computing_us", REAL, NULL, size->computing * 1e6},
        {"exposed_us", REAL, NULL, r->exposed * 1e6},
        {"hidden", REAL, NULL, r->hidden},
        {"preempted", REAL, NULL, size->preempted},
        {"unreliable", TEXT, causes.text, 0},
    }};
}

field_list summary_fields(const report *run, size_t member)
{
    estimate mean = mean_speedup(run, member);
    return (field_list){{
        {"variant", TEXT, run->all->members[member].name, 0},
        {"speedup", REAL, NULL, mean.value},
        {"speedup_low", REAL, NULL, mean.low},
        {"speedup_high", REAL, NULL, mean.high},
    }};
}
