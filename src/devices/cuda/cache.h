/* Compiled kernels on disk. It only ever saves time: whatever goes wrong is a miss. Any number of
 * processes may use one folder at once, with no locks, which shared file systems do badly. */
#ifndef RDP_CUDA_CACHE_H
#define RDP_CUDA_CACHE_H

#include <stddef.h>

/* key is all that the image depends on. NULL for a miss; otherwise the caller frees the image. */
char *rdp_cuda_cache_read(const char *key, size_t *size);

void rdp_cuda_cache_write(const char *key, const char *image, size_t size);

#endif
