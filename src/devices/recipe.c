#include "devices/recipe.h"
#include "core/error.h"

#include <stdlib.h>

/* MPI 4's older functions refuse a datatype that came from one of its _c constructors. */
#if MPI_VERSION >= 4
typedef MPI_Count tally;
#else
typedef int tally;
#endif

struct envelope {
    tally integers, addresses, large_counts, parts;
    int combiner;
};

static int read_envelope(MPI_Datatype type, struct envelope *to)
{
#if MPI_VERSION >= 4
    return RDP_MPI(MPI_Type_get_envelope_c, type, &to->integers, &to->addresses, &to->large_counts,
                   &to->parts, &to->combiner);
#else
    to->large_counts = 0;
    return RDP_MPI(MPI_Type_get_envelope, type, &to->integers, &to->addresses, &to->parts,
                   &to->combiner);
#endif
}

int rdp_combiner_of(MPI_Datatype type)
{
    struct envelope envelope;
    return read_envelope(type, &envelope) ? MPI_UNDEFINED : envelope.combiner;
}

bool rdp_combiner_is_predefined(int combiner)
{
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    if (combiner == MPI_COMBINER_VALUE_INDEX)
        return true;
#endif
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

static int read_contents(rdp_recipe *recipe, MPI_Datatype type, const struct envelope *has,
                         int *integers, MPI_Aint *addresses)
{
    /* Only these two constructors have arguments that stay ints before their large counts. */
    tally leading = has->combiner == MPI_COMBINER_SUBARRAY ? 1
                    : has->combiner == MPI_COMBINER_DARRAY ? 3
                                                           : 0;
#if MPI_VERSION >= 4
    int status =
        RDP_MPI(MPI_Type_get_contents_c, type, has->integers, has->addresses, has->large_counts,
                has->parts, integers, addresses, recipe->numbers + leading, recipe->parts);
#else
    int status = RDP_MPI(MPI_Type_get_contents, type, has->integers, has->addresses, has->parts,
                         integers, addresses, recipe->parts);
#endif
    if (status)
        return status;
    recipe->part_count = (size_t)has->parts;
    for (tally i = 0; i < has->integers; i++)
        recipe->numbers[i < leading ? i : i + has->large_counts] = integers[i];
    for (tally i = 0; i < has->addresses; i++)
        recipe->numbers[(size_t)has->integers + (size_t)has->large_counts + (size_t)i] =
            addresses[i];
    return REDOP_SUCCESS;
}

int rdp_recipe_open(rdp_recipe *recipe, MPI_Datatype type)
{
    *recipe = (rdp_recipe){0};
    struct envelope has;
    int status = read_envelope(type, &has);
    if (status)
        return status;
    recipe->combiner = has.combiner;
    recipe->predefined = rdp_combiner_is_predefined(has.combiner);
    if (has.parts == 0)
        return REDOP_SUCCESS;

    size_t numbers = (size_t)has.integers + (size_t)has.addresses + (size_t)has.large_counts;
    int *integers = calloc((size_t)has.integers + 1, sizeof *integers);
    MPI_Aint *addresses = calloc((size_t)has.addresses + 1, sizeof *addresses);
    recipe->numbers = calloc(numbers + 1, sizeof *recipe->numbers);
    recipe->parts = calloc((size_t)has.parts, sizeof *recipe->parts);
    status = integers && addresses && recipe->numbers && recipe->parts
                 ? read_contents(recipe, type, &has, integers, addresses)
                 : RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to describe the datatype");
    free(addresses);
    free(integers);
    return status;
}

void rdp_recipe_close(rdp_recipe *recipe)
{
    for (size_t i = 0; i < recipe->part_count; i++) {
        int combiner = rdp_combiner_of(recipe->parts[i]);
        if (combiner != MPI_UNDEFINED && !rdp_combiner_is_predefined(combiner))
            MPI_Type_free(&recipe->parts[i]);
    }
    free(recipe->parts);
    free(recipe->numbers);
}
