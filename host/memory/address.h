#pragma once

#include <glib.h>

/* Distinct types, so that the compiler refuses one where the other is meant. */
typedef struct {
    guint64 value;
} PhysAddr;

typedef struct {
    guint64 value;
} VirtAddr;

/* The printf conversion for an address's value. */
#define ADDR_FORMAT "%#" G_GINT64_MODIFIER "x"

static inline PhysAddr phys(guint64 value)
{
    return (PhysAddr){value};
}

static inline VirtAddr virt(guint64 value)
{
    return (VirtAddr){value};
}

static inline VirtAddr virt_add(VirtAddr addr, guint64 bytes)
{
    return virt(addr.value + bytes);
}

static inline VirtAddr virt_sub(VirtAddr addr, guint64 bytes)
{
    return virt(addr.value - bytes);
}
