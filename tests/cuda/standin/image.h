/* A cubin cannot run here, so the stand-in's NVRTC gives this in its place. */
#ifndef STANDIN_IMAGE_H
#define STANDIN_IMAGE_H

#define IMAGE_MAGIC "stand-in cubin"

typedef struct image {
    char magic[16];
    int architecture;
    char source[];
} image;

#endif
