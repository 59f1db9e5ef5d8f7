/* What the host hands to one launch. This text is also part of every generated source. */
#ifndef RDP_CUDA_JOB_H
#define RDP_CUDA_JOB_H

enum { RDP_CUDA_BLOCK = 256, RDP_CUDA_WORD = 16, RDP_CUDA_SOURCES = 8 };

/* After `head` elements come `groups` groups, which start on a word in every buffer and are moved
 * as words. The head and whatever follows the groups go one element at a time. */
struct rdp_cuda_job {
    const char *sources[RDP_CUDA_SOURCES];
    char *out;
    unsigned long long last; /* the index of the last source */
    unsigned long long count;
    unsigned long long head;
    unsigned long long groups;
};

#endif
