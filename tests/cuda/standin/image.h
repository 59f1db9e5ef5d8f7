/* A cubin cannot run here, so the stand-in's NVRTC puts this after the real one, and its offset in
 * the ELF header's unused e_entry. */
#ifndef STANDIN_IMAGE_H
#define STANDIN_IMAGE_H

#include <elf.h>

typedef struct image {
    int architecture;
    char source[];
} image;

#endif
