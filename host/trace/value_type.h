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
    /* The kernel's types never imply these. Only a policy asks for them. */
    VALUE_PATH,
    VALUE_DENTRY,
    VALUE_BINPRM,
    VALUE_FILENAME,
    VALUE_FD,
    VALUE_BUFFER,
    VALUE_SKIPPED,
} ValueKind;

typedef struct {
    ValueKind kind;
    guint size; /* in bytes, of a number */
    gboolean is_signed;
} ValueType;
