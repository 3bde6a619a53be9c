/* The types that maps.bpf.c and fill_maps.c share. Their sizes are no multiples of 8. */
#pragma once

#include <linux/types.h>

enum mood { MOOD_CALM, MOOD_BUSY, MOOD_STUCK };

struct label {
    __u16 row, column, layer;
};

struct entry {
    __s32 balance;
    enum mood mood;
    char name[6];
    struct label label;
    __u32 low : 3, high : 20;
    __s8 steps[4];
};
