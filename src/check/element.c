#include "check/element.h"
#include "core/error.h"
#include "devices/mirror.h"
#include "devices/recipe.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <redop/detail/descriptor.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_VALUES = 6, SHOWN_BYTES = 32 };

#define NO_MEMORY() RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to describe the datatype")

static int append(rdp_element_type *element, rdp_values more)
{
    rdp_values *last = element->length ? &element->values[element->length - 1] : NULL;
    if (last && last->scalar == more.scalar && last->size == more.size) {
        last->count += more.count;
        return REDOP_SUCCESS;
    }
    if (!element->values || element->length == element->room) {
        size_t room = 2 * element->room + 8;
        rdp_values *values = realloc(element->values, room * sizeof *values);
        if (!values)
            return NO_MEMORY();
        element->values = values;
        element->room = room;
    }
    element->values[element->length++] = more;
    return REDOP_SUCCESS;
}

static int append_basic(rdp_element_type *element, MPI_Datatype type, size_t size, size_t count)
{
    int scalar = rdp_scalar_of(type);
    bool real_size = size == sizeof(float) || size == sizeof(double) || size == sizeof(long double);
    if (scalar == REDOP_SCALAR_REAL_ && real_size)
        return append(element, (rdp_values){scalar, size, count});
    if (scalar == REDOP_SCALAR_COMPLEX_ || type == MPI_C_LONG_DOUBLE_COMPLEX)
        return append(element, (rdp_values){REDOP_SCALAR_COMPLEX_, size / 2, 2 * count});
    if (scalar == REDOP_SCALAR_SIGNED_ || scalar == REDOP_SCALAR_UNSIGNED_)
        return append(element, (rdp_values){scalar, size, count});
    if (type == MPI_2INT)
        return append(element, (rdp_values){REDOP_SCALAR_SIGNED_, sizeof(int), 2 * count});

    bool real_pair = type == MPI_FLOAT_INT || type == MPI_DOUBLE_INT || type == MPI_LONG_DOUBLE_INT;
    if (!real_pair && type != MPI_LONG_INT && type != MPI_SHORT_INT)
        return append(element, (rdp_values){REDOP_SCALAR_NONE_, 1, size * count});
    rdp_values value = {real_pair ? REDOP_SCALAR_REAL_ : REDOP_SCALAR_SIGNED_, size - sizeof(int),
                        1};
    int status = REDOP_SUCCESS;
    for (size_t i = 0; i < count && !status; i++) {
        status = append(element, value);
        if (!status)
            status = append(element, (rdp_values){REDOP_SCALAR_SIGNED_, sizeof(int), 1});
    }
    return status;
}

static int append_type(rdp_element_type *element, MPI_Datatype type, size_t bytes);

static int append_struct(rdp_element_type *element, const rdp_recipe *recipe, size_t count)
{
    int status = REDOP_SUCCESS;
    for (size_t i = 0; i < count * recipe->part_count && !status; i++) {
        size_t part = i % recipe->part_count;
        MPI_Count size, length = recipe->predefined ? 1 : recipe->numbers[part + 1];
        status = RDP_MPI(MPI_Type_size_x, recipe->parts[part], &size);
        if (!status)
            status = append_type(element, recipe->parts[part], (size_t)size * (size_t)length);
    }
    return status;
}

/* Appends as many of type as pack into bytes. Any constructor but the struct repeats one type. */
static int append_type(rdp_element_type *element, MPI_Datatype type, size_t bytes)
{
    MPI_Count size;
    int status = RDP_MPI(MPI_Type_size_x, type, &size);
    if (status || bytes == 0)
        return status;
    rdp_recipe recipe;
    status = rdp_recipe_open(&recipe, type);
    size_t count = bytes / (size_t)size;
    if (!status)
        status = recipe.part_count == 0   ? append_basic(element, type, (size_t)size, count)
                 : recipe.part_count == 1 ? append_type(element, recipe.parts[0], bytes)
                                          : append_struct(element, &recipe, count);
    rdp_recipe_close(&recipe);
    return status;
}

int rdp_element_open(rdp_element_type *element, MPI_Datatype type)
{
    *element = (rdp_element_type){.type = type};
    rdp_layout layout;
    MPI_Count lower_bound, extent;
    int status = rdp_layout_of(type, &layout);
    if (!status)
        status = RDP_MPI(MPI_Type_get_extent_x, type, &lower_bound, &extent);
    if (status)
        return status;
    if (layout.size == 0 || layout.first < lower_bound || layout.end > lower_bound + extent)
        return RDP_FAIL(REDOP_ERR_TYPE, "the datatype is empty, or has data outside its extent: "
                                        "pass one whose elements lie one after another");
    if (extent > REDOP_MAX_ELEMENT_SIZE || layout.size > REDOP_MAX_ELEMENT_SIZE)
        return RDP_FAIL(REDOP_ERR_LIMIT, "the datatype's elements are over the limit of %d bytes",
                        REDOP_MAX_ELEMENT_SIZE);
    element->lower_bound = (ptrdiff_t)lower_bound;
    element->extent = (size_t)extent;
    element->first = (size_t)(layout.first - lower_bound);
    element->end = (size_t)(layout.end - lower_bound);
    element->size = (size_t)layout.size;
    status = rdp_typemap_hold(type, &element->map);
    if (status)
        return status;
    element->packed = calloc(RDP_MOST_ELEMENTS, element->size);
    return element->packed ? append_type(element, type, element->size) : NO_MEMORY();
}

void rdp_element_close(rdp_element_type *element)
{
    rdp_typemap_release(element->map);
    free(element->packed);
    free(element->values);
}

bool rdp_element_is_opaque(const rdp_element_type *element)
{
    return element->length == 1 && element->values[0].scalar == REDOP_SCALAR_NONE_;
}

static const char *pack(const rdp_element_type *element, const char *slot, int into)
{
    char *packed = element->packed + (size_t)into * element->size;
    rdp_typemap_pack(element->map, packed, rdp_displace(slot, -element->lower_bound), 1);
    return packed;
}

typedef union number {
    float real4;
    double real8;
    long double real16;
    uint8_t whole1;
    uint16_t whole2;
    uint32_t whole4;
    uint64_t whole8;
} number;

static long double real_at(const char *bytes, size_t size)
{
    number n = {0};
    memcpy(&n, bytes, size);
    return size == sizeof(float) ? n.real4 : size == sizeof(double) ? n.real8 : n.real16;
}

static uint64_t whole_at(const char *bytes, size_t size)
{
    number n = {0};
    memcpy(&n, bytes, size);
    return size == 1 ? n.whole1 : size == 2 ? n.whole2 : size == 4 ? n.whole4 : n.whole8;
}

static bool is_floating(const rdp_values *run)
{
    return run->scalar == REDOP_SCALAR_REAL_ || run->scalar == REDOP_SCALAR_COMPLEX_;
}

/* Value i of the run, which starts at this offset in each packed element. */
static bool same_real(const char *const *packed, int count, const rdp_values *run, size_t start,
                      size_t i, double tolerance)
{
    size_t size = run->size, at = start + i * size;
    long double a = real_at(packed[0] + at, size), b = real_at(packed[1] + at, size), scale = 0;
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b);
    if (a == b)
        return tolerance > 0 || !signbit(a) == !signbit(b);
    /* Rounding in one part of a complex number is as large as the other part makes it. */
    size_t other = run->scalar == REDOP_SCALAR_COMPLEX_ ? start + (i ^ 1) * size : at;
    for (int j = 0; j < 2 * count; j++) {
        long double magnitude = fabsl(real_at(packed[j / 2] + (j % 2 ? other : at), size));
        if (isfinite(magnitude) && magnitude > scale)
            scale = magnitude;
    }
    return fabsl(a - b) <= tolerance * scale;
}

bool rdp_element_same(const rdp_element_type *element, const char *const *slots, int count,
                      double tolerance, size_t *position)
{
    if (memcmp(slots[0], slots[1], element->extent) == 0)
        return true;
    const char *packed[RDP_MOST_ELEMENTS] = {pack(element, slots[0], 0),
                                             pack(element, slots[1], 1)};
    for (int i = 2; i < count; i++)
        packed[i] = pack(element, slots[i], i);
    size_t start = 0;
    *position = 0;
    for (const rdp_values *run = element->values; run < element->values + element->length; run++) {
        for (size_t i = 0; i < run->count; i++, ++*position) {
            size_t at = start + i * run->size;
            if (memcmp(packed[0] + at, packed[1] + at, run->size) != 0 &&
                !(is_floating(run) && same_real(packed, count, run, start, i, tolerance)))
                return false;
        }
        start += run->count * run->size;
    }
    return true;
}

static void print_value(const rdp_values *run, const char *bytes, FILE *to)
{
    if (is_floating(run)) {
        int digits = run->size == sizeof(float)    ? FLT_DECIMAL_DIG
                     : run->size == sizeof(double) ? DBL_DECIMAL_DIG
                                                   : LDBL_DECIMAL_DIG;
        fprintf(to, "%.*Lg", digits, real_at(bytes, run->size));
        return;
    }
    uint64_t whole = whole_at(bytes, run->size), sign = UINT64_C(1) << (8 * run->size - 1);
    if (run->scalar == REDOP_SCALAR_SIGNED_)
        fprintf(to, "%" PRId64, (int64_t)((whole ^ sign) - sign));
    else
        fprintf(to, run->scalar == REDOP_SCALAR_NONE_ ? "%02" PRIx64 : "%" PRIu64, whole);
}

void rdp_element_print(const rdp_element_type *element, const char *slot, size_t position, FILE *to)
{
    bool opaque = rdp_element_is_opaque(element);
    size_t shown = opaque ? SHOWN_BYTES : SHOWN_VALUES, first = position - position % shown;
    const char *bytes = pack(element, slot, 0);
    bool single = element->length == 1 && element->values[0].count == 1 && !opaque;
    fputs(single ? "" : opaque ? "{bytes " : "{", to);
    if (first > 0)
        fprintf(to, "[%zu] = ", first);
    size_t seen = 0;
    for (const rdp_values *run = element->values; run < element->values + element->length; run++) {
        for (size_t i = 0; i < run->count; i++, seen++, bytes += run->size) {
            if (seen < first || seen >= first + shown)
                continue;
            if (seen > first)
                fputs(opaque ? " " : ", ", to);
            print_value(run, bytes, to);
        }
    }
    fputs(single ? "" : seen > first + shown ? " ...}" : "}", to);
}
