/* Compares redop's reading of random datatypes with what MPI_Pack and MPI_Unpack do. */
#include "devices/typemap.h"
#include "harness.h"

#include <pthread.h>
#include <stdlib.h>

static uint64_t seed = 1;

static int below(int limit)
{
    return (int)(harness_random(&seed) % (uint64_t)limit);
}

static MPI_Datatype random_array(MPI_Datatype part)
{
    int rank = 1 + below(3), order = below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, processes = 1;
    int sizes[3], lengths[3], starts[3], ways[3], blocks[3], grid[3];
    for (int d = 0; d < rank; d++) {
        sizes[d] = 1 + below(6);
        lengths[d] = 1 + below(sizes[d]);
        starts[d] = below(sizes[d] - lengths[d] + 1);
        ways[d] =
            (int[]){MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}[below(3)];
        grid[d] = ways[d] == MPI_DISTRIBUTE_NONE ? 1 : 1 + below(3);
        int least = ways[d] == MPI_DISTRIBUTE_BLOCK ? (sizes[d] + grid[d] - 1) / grid[d] : 1;
        blocks[d] = below(2) ? MPI_DISTRIBUTE_DFLT_DARG : least + below(2);
        /* Intel MPI is no reference here: it can pack the rows of a cyclic block as if adjacent. */
        if (ways[d] == MPI_DISTRIBUTE_CYCLIC && mpi_is_intels())
            blocks[d] = MPI_DISTRIBUTE_DFLT_DARG;
        processes *= grid[d];
    }
    MPI_Datatype made;
    int process = below(processes), way = below(MPI_VERSION >= 4 ? 4 : 2);
    if (way == 0)
        MPI_Type_create_subarray(rank, sizes, lengths, starts, order, part, &made);
    if (way == 1)
        MPI_Type_create_darray(processes, process, rank, sizes, ways, blocks, grid, order, part,
                               &made);
#if MPI_VERSION >= 4
    MPI_Count wide[3][3];
    for (int d = 0; d < rank; d++) {
        wide[0][d] = sizes[d];
        wide[1][d] = lengths[d];
        wide[2][d] = starts[d];
    }
    if (way == 2)
        MPI_Type_create_subarray_c(rank, wide[0], wide[1], wide[2], order, part, &made);
    if (way == 3)
        MPI_Type_create_darray_c(processes, process, rank, wide[0], ways, blocks, grid, order, part,
                                 &made);
#endif
    return made;
}

static MPI_Aint padded(MPI_Aint span, int padding)
{
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
    /* Open MPI 5 is no reference for unaligned values: it can pack the wrong bytes. */
    return (span + padding + 15) / 16 * 16;
#else
    return span + padding;
#endif
}

/* Blocks come in any order, but never overlap. The result is the caller's to free. */
static MPI_Datatype random_type(int depth)
{
    const MPI_Datatype basic[] = {MPI_SHORT,      MPI_INT,       MPI_DOUBLE,
                                  MPI_DOUBLE_INT, MPI_SHORT_INT, MPI_C_DOUBLE_COMPLEX};
    MPI_Datatype made;
    if (depth == 0) {
        MPI_Type_dup(basic[below(6)], &made);
        return made;
    }
    MPI_Datatype inner = random_type(depth - 1), part;
    MPI_Aint first, span;
    int size;
    MPI_Type_get_true_extent(inner, &first, &span);
    MPI_Type_size(inner, &size);
    if (size == 0) {
        MPI_Type_free(&inner);
        return random_type(depth);
    }
    span = padded(span, 2 * below(2));
    MPI_Type_create_resized(inner, 0, span, &part);
    int lengths[] = {1 + below(2), below(3), 1 + below(2)}, starts[] = {2, -3, 4 + below(2)};
    MPI_Aint bytes[] = {starts[0] * span, starts[1] * span, starts[2] * span};
    int stride = (2 + below(2)) * (below(3) ? 1 : -1);
    switch (below(MPI_VERSION >= 4 ? 12 : 10)) {
    case 0:
        MPI_Type_contiguous(1 + below(5), part, &made);
        break;
    case 1:
        MPI_Type_vector(3, lengths[0], stride, part, &made);
        break;
    case 2:
        MPI_Type_create_hvector(2, lengths[0], stride * span, part, &made);
        break;
    case 3:
        MPI_Type_indexed(3, lengths, starts, part, &made);
        break;
    case 4:
        MPI_Type_create_hindexed(3, lengths, bytes, part, &made);
        break;
    case 5:
        MPI_Type_create_indexed_block(3, lengths[0], starts, part, &made);
        break;
    case 6:
        MPI_Type_create_hindexed_block(3, lengths[0], bytes, part, &made);
        break;
    case 7:
        MPI_Type_create_struct(3, lengths, bytes, (MPI_Datatype[]){part, MPI_CHAR, part}, &made);
        break;
#if MPI_VERSION >= 4
    case 10:
        MPI_Type_vector_c(3, lengths[0], stride, part, &made);
        break;
    case 11:
        MPI_Type_create_struct_c(2, (MPI_Count[]){2, 1}, (MPI_Count[]){0, -span},
                                 (MPI_Datatype[]){part, MPI_CHAR}, &made);
        break;
#endif
    default:
        made = random_array(part);
    }
    MPI_Type_free(&part);
    MPI_Type_free(&inner);
    return made;
}

static char *random_bytes(size_t count)
{
    char *bytes = malloc(count + 1);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (char)harness_random(&seed);
    return bytes;
}

static void expect_as_mpi(MPI_Datatype type, int count)
{
    const rdp_typemap *map;
    EXPECT_OK(rdp_typemap_hold(type, &map));
    ptrdiff_t offset;
    size_t span = rdp_layout_span(&map->layout, (size_t)count, &offset);
    int size = (int)map->layout.size * count, position = 0;
    char *from = random_bytes(span), *wanted = calloc(span + 1, 1), *got = calloc(span + 1, 1);
    char *packed = malloc((size_t)size + 1), *ours = malloc((size_t)size + 1);

    MPI_Pack(from - offset, count, type, packed, size, &position, MPI_COMM_SELF);
    rdp_typemap_pack(map, ours, from - offset, (size_t)count);
    EXPECT(memcmp(packed, ours, (size_t)size) == 0, "pack differs");
    MPI_Unpack(packed, size, &(int){0}, wanted - offset, count, type, MPI_COMM_SELF);
    rdp_typemap_unpack(map, got - offset, packed, (size_t)count);
    EXPECT(memcmp(wanted, got, span) == 0, "unpack differs");
    memset(got, 0, span);
    rdp_typemap_copy(map, got - offset, from - offset, (size_t)count);
    EXPECT(memcmp(wanted, got, span) == 0, "copy differs");

    free(ours);
    free(packed);
    free(got);
    free(wanted);
    free(from);
    rdp_typemap_release(map);
}

/* Freed handles come back, so this also shows that no stale map is found. */
TEST(random_datatypes_move_as_mpi_moves_them)
{
    for (int trial = 0; trial < 1500; trial++) {
        MPI_Datatype inner = random_type(1 + trial % 3), type;
        MPI_Aint first, span;
        int size;
        MPI_Type_get_true_extent(inner, &first, &span);
        MPI_Type_size(inner, &size);
        MPI_Type_create_resized(inner, 0, padded(span, below(2)) * (trial % 5 ? 1 : -1), &type);
        MPI_Type_commit(&type);
        if (size > 0 && span < 100000)
            expect_as_mpi(type, trial % 3 == 0 && trial % 7 == 0 ? 300 : 1 + below(3));
        MPI_Type_free(&type);
        MPI_Type_free(&inner);
    }
}

TEST(predefined_datatypes_move_as_mpi_moves_them)
{
    const MPI_Datatype types[] = {MPI_BYTE, MPI_DOUBLE, MPI_SHORT_INT, MPI_DOUBLE_INT, MPI_2INT};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        const rdp_typemap *map;
        expect_as_mpi(types[i], 3000);
        EXPECT_OK(rdp_typemap_find(types[i], &map));
        EXPECT(map->predefined && (map->hash == 0) == rdp_layout_is_dense(&map->layout), "%zu", i);
    }
    const rdp_typemap *map;
    EXPECT_ERROR(rdp_typemap_hold(MPI_DATATYPE_NULL, &map), REDOP_ERR_TYPE, "MPI_DATATYPE_NULL");
}

TEST(a_map_of_absolute_addresses_outlives_its_datatype)
{
    static int far = 7;
    int near = 9, packed[2];
    MPI_Aint addresses[2];
    MPI_Get_address(&near, &addresses[0]);
    MPI_Get_address(&far, &addresses[1]);
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &type);
    const rdp_typemap *map;
    EXPECT_OK(rdp_typemap_hold(type, &map));
    MPI_Type_free(&type);
    rdp_typemap_pack(map, packed, MPI_BOTTOM, 1);
    EXPECT(packed[0] == 9 && packed[1] == 7 && !map->predefined, "%d %d", packed[0], packed[1]);
    rdp_typemap_release(map);
}

TEST(a_terabyte_with_no_hole_is_one_run)
{
    MPI_Datatype row, type;
    MPI_Type_contiguous(1 << 20, MPI_CHAR, &row);
    MPI_Type_vector(1 << 19, 2, 2, row, &type);
    const rdp_typemap *map;
    EXPECT_OK(rdp_typemap_find(type, &map));
    EXPECT(map->run_count == 1 && map->runs->bytes == (size_t)1 << 40 && map->hash == 0, "runs");
    MPI_Type_free(&type);
    MPI_Type_free(&row);
}

static void *hold_map(void *type)
{
    const rdp_typemap *map = NULL;
    rdp_typemap_hold(*(MPI_Datatype *)type, &map);
    return (void *)map;
}

TEST(threads_that_race_get_one_map)
{
    for (int trial = 0; trial < 20; trial++) {
        MPI_Datatype type;
        MPI_Type_vector(20000, 1, 2, MPI_INT, &type);
        pthread_t thread;
        pthread_create(&thread, NULL, hold_map, &type);
        void *mine = hold_map(&type), *theirs;
        pthread_join(thread, &theirs);
        EXPECT(mine && mine == theirs, "two maps");
        rdp_typemap_release(mine);
        rdp_typemap_release(theirs);
        MPI_Type_free(&type);
    }
}
