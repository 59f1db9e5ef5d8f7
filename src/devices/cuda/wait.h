/* The back end's waits. MPI makes progress during them, where it may. */
#ifndef RDP_CUDA_WAIT_H
#define RDP_CUDA_WAIT_H

int rdp_cuda_wait(int index, void *queue);
int rdp_cuda_await_writers(int index, const void *first, const void *second);

#endif
