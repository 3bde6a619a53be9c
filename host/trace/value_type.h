/* What a probe can make of an argument. */
#pragma once

#include <glib.h>

typedef enum {
    VALUE_UNKNOWN,
    VALUE_NUMBER,
    VALUE_POINTER,
    VALUE_STRING,
    VALUE_FILE,
    VALUE_TASK,
} ValueKind;

typedef struct {
    ValueKind kind;
    guint size; /* in bytes, of a number */
    gboolean is_signed;
} ValueType;
