#include "lineup.h"
#include "exchange.h"
#include "redop_calls.h"
#include "support/failure.h"
#include "support/util.h"

#include <strings.h>

static const char control[] = "control";

void print_variants(void)
{
    for (size_t i = 0; i < variant_count; i++)
        printf("  %-16s %s\n", variants[i].name, variants[i].summary);
    printf("  %-16s %s\n", control, "the baseline once more, to show the noise");
}

static void enter(lineup *all, const options *chosen, const char *name, const variant *row)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->members[i].name == name)
            return;
    contender *self = &all->members[all->count++];
    *self = (contender){name, row, chosen, chosen->collective,
                        .redop = row->other_build ? &other_library : &linked_library};
    if (row->blocks || !row->steps->wait) {
        self->call.name = collectives[self->call.kind].name;
        self->call.form = BLOCKING;
    }
}

static bool is_named(const char *text, size_t length, const char *name)
{
    return strlen(name) == length && strncasecmp(text, name, length) == 0;
}

static bool enter_by_name(lineup *all, const options *chosen, const char *name, size_t length)
{
    char fitting[512] = "";
    for (const variant *row = variants; row < variants + variant_count; row++) {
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

/* A summary leaves out the ways that the CPU's verdict does not need, so as to end sooner. */
static bool is_usual(const options *chosen, const variant *row)
{
    bool is_detail = chosen->shown == SUMMARY && row->is_detail;
    return row->usual & 1U << chosen->device && !is_detail;
}

static void enter_all(lineup *all, const options *chosen, bool only_usual)
{
    enter(all, chosen, control, all->members[0].variant);
    for (const variant *row = variants; row < variants + variant_count; row++)
        if ((!only_usual || is_usual(chosen, row)) && !row->obstacle(chosen))
            enter(all, chosen, row->name, row);
}

static bool enter_baseline(lineup *all, const options *chosen)
{
    if (chosen->baseline)
        return enter_by_name(all, chosen, chosen->baseline, strlen(chosen->baseline));
    for (const variant *row = variants; row < variants + variant_count; row++)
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

static bool has_collective(const contender *self)
{
    const char *name = self->call.name;
    return self->variant->steps != &redop_steps || has_function(self->redop, name) ||
           fail("%s cannot run: redop %s has no redop_%s", self->name, self->redop->version(),
                name);
}

bool open_lineup(lineup *all)
{
    for (size_t i = 0; i < all->count && all_well(); i++)
        if (has_collective(&all->members[i]))
            open_contender(&all->members[i]);
    return all_well();
}

void close_lineup(lineup *all)
{
    for (size_t i = 0; i < all->count; i++)
        close_contender(&all->members[i]);
    close_exchange();
}
