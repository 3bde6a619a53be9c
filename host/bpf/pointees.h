/* What a value of a BPF program's points to in an arena. */
#pragma once

#include "host/bpf/view.h"
#include "host/btf/value.h"

#define POINTEES_MAX 16
#define POINTEE_OPEN_ELEMENTS 8

typedef struct {
    char *path; /* of the pointer, from the value: "ctx", "ctx->queue"; "" for the value itself */
    VirtAddr addr;
    TypedValue value;
    char *problem; /* why it cannot be read, or NULL */
    /* BTF does not say how long a flexible array is. If @value ends in one, these are its name and
     * its first POINTEE_OPEN_ELEMENTS elements, as TypedValues. If the BTF lacks the
     * members of @value, which then has no bytes, there is no name, and the elements are its first
     * 64-bit words. Otherwise both are NULL. */
    char *open_name;
    GArray *open_elements;
    void *copy; /* that the values point into */
} BpfPointee;

/* The BpfPointees of the pointers in @value, and of those in them, nearest first. A pointer
 * to the type that holds it leads along a list, and is not followed. Never NULL. Free with
 * g_ptr_array_unref(). */
GPtrArray *bpf_pointees_read(BpfView *view, const TypedValue *value);
