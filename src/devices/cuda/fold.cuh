/* The GPU's loop around a kernel's text. source.c defines the RDP_ macros. */
typedef rdp_text::RDP_NAMED(elem) rdp_elem;
typedef rdp_text::RDP_NAMED(state) rdp_state;

static_assert(sizeof(rdp_elem) == RDP_ELEM_SIZE, "the element has another size on the host");
static_assert(alignof(rdp_elem) == RDP_ELEM_ALIGN, "the element has another alignment on the host");

/* Before Volta, a parameter whose address is taken is copied to each thread's local memory. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define RDP_PARAMETER const
#else
#define RDP_PARAMETER const __grid_constant__
#endif

#if RDP_STATE_SIZE
static_assert(sizeof(rdp_state) == RDP_STATE_SIZE, "the state has another size on the host");
struct rdp_state_copy {
    rdp_state value;
};
#define RDP_STATE_PARAMETER , RDP_PARAMETER rdp_state_copy copy
#define RDP_STATE &copy.value
#else
#define RDP_STATE_PARAMETER
#define RDP_STATE nullptr
#endif

#if RDP_BY_RUN
/* An interpreter is large, and its elements cannot stay in registers: copies of it gain nothing. */
static __noinline__ void rdp_combine(const void *in, void *inout, const rdp_state *state)
{
    rdp_text::RDP_NAMED(combine)((const rdp_elem *)in, (rdp_elem *)inout, 1, RDP_SIZE, state);
}
#elif !RDP_BY_VALUE
static __forceinline__ void rdp_combine(const void *in, void *inout, const rdp_state *state)
{
    rdp_text::RDP_NAMED(combine)((const rdp_elem *)in, (rdp_elem *)inout, RDP_SIZE, state);
}
#endif

static __forceinline__ void rdp_fold_element(const rdp_cuda_job &job, size_t offset,
                                             const rdp_state *state)
{
    const char *last = job.sources[job.last] + offset;
#if RDP_BY_VALUE
    rdp_elem result = *(const rdp_elem *)last;
#pragma unroll 1
    for (int i = (int)job.last - 1; i >= 0; i--)
        result = rdp_text::RDP_NAMED(combine)(*(const rdp_elem *)(job.sources[i] + offset), result,
                                              state);
    *(rdp_elem *)(job.out + offset) = result;
#else
    if (job.out + offset != last)
        memcpy(job.out + offset, last, RDP_SIZE);
#pragma unroll 1
    for (int i = (int)job.last - 1; i >= 0; i--)
        rdp_combine(job.sources[i] + offset, job.out + offset, state);
#endif
}

#if RDP_GROUP
enum { RDP_WORDS = RDP_GROUP * RDP_SIZE / RDP_CUDA_WORD };

/* Bytes pass between words and elements by memcpy, which aliases both and costs nothing. */
struct rdp_group {
#if RDP_BY_VALUE
    alignas(uint4) alignas(rdp_elem) rdp_elem items[RDP_GROUP];
#else
    alignas(uint4) alignas(rdp_elem) char items[RDP_GROUP][RDP_SIZE];
#endif
};

static __forceinline__ void rdp_load(rdp_group &group, const char *from)
{
    uint4 words[RDP_WORDS];
#pragma unroll
    for (int i = 0; i < RDP_WORDS; i++)
        words[i] = ((const uint4 *)from)[i];
    memcpy(&group, words, sizeof words);
}

static __forceinline__ void rdp_store(char *to, const rdp_group &group)
{
    uint4 words[RDP_WORDS];
    memcpy(words, &group, sizeof words);
#pragma unroll
    for (int i = 0; i < RDP_WORDS; i++)
        ((uint4 *)to)[i] = words[i];
}

static __forceinline__ void rdp_fold_group(const rdp_cuda_job &job, size_t offset,
                                           const rdp_state *state)
{
    /* Both loads are under way before either is needed. */
    rdp_group in, result;
    int next = (int)job.last - 1;
    rdp_load(result, job.sources[job.last] + offset);
    rdp_load(in, job.sources[next] + offset);
#pragma unroll 1
    for (;;) {
#pragma unroll
        for (int i = 0; i < RDP_GROUP; i++) {
#if RDP_BY_VALUE
            result.items[i] = rdp_text::RDP_NAMED(combine)(in.items[i], result.items[i], state);
#else
            rdp_combine(in.items[i], result.items[i], state);
#endif
        }
        if (--next < 0)
            break;
        rdp_load(in, job.sources[next] + offset);
    }
    rdp_store(job.out + offset, result);
}
#endif

/* Left to itself, the compiler gives up on registers for a large element, and spills all of it. */
#if RDP_BY_VALUE && RDP_SIZE > 128
#define RDP_BOUNDS __launch_bounds__(RDP_CUDA_BLOCK, 1)
#else
#define RDP_BOUNDS __launch_bounds__(RDP_CUDA_BLOCK)
#endif

extern "C" __global__ void RDP_BOUNDS RDP_ENTRY(RDP_PARAMETER rdp_cuda_job job RDP_STATE_PARAMETER)
{
    const size_t first = (size_t)blockIdx.x * RDP_CUDA_BLOCK + threadIdx.x;
    const size_t stride = (size_t)gridDim.x * RDP_CUDA_BLOCK;
    const size_t grouped = job.groups * RDP_GROUP;
#if RDP_GROUP
#pragma unroll 1
    for (size_t i = first; i < job.groups; i += stride)
        rdp_fold_group(job, (job.head + i * RDP_GROUP) * RDP_SIZE, RDP_STATE);
#endif
#pragma unroll 1
    for (size_t i = first; i < job.count - grouped; i += stride)
        rdp_fold_element(job, (i < job.head ? i : i + grouped) * RDP_SIZE, RDP_STATE);
}
