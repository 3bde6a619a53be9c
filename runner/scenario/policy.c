/* What a policy's hooks and filters mean, once it has been loaded. */
#include "runner/scenario/policy.h"

#include <errno.h>
#include <string.h>

const char *value_kind_name(ValueKind kind)
{
    static const char *const names[] = {
        [VALUE_UNKNOWN] = "of an unknown type",
        [VALUE_NUMBER] = "a number",
        [VALUE_POINTER] = "a pointer",
        [VALUE_STRING] = "a string",
        [VALUE_FILE] = "a file",
        [VALUE_TASK] = "a task",
        [VALUE_PATH] = "a path",
        [VALUE_DENTRY] = "a dentry",
        [VALUE_BINPRM] = "a linux_binprm",
        [VALUE_FILENAME] = "a filename",
        [VALUE_FD] = "an fd",
        [VALUE_BUFFER] = "a char_buf",
        [VALUE_SKIPPED] = "an argument of the type nop",
    };
    return names[kind];
}

gboolean hook_is_glob(const PolicyHook *hook)
{
    return hook->kind == HOOK_KPROBE && strpbrk(hook->place.name, "*?[");
}

gboolean hook_is_paired(const PolicyHook *hook)
{
    return hook->returns || hook->until.name;
}

/* Decimal, 0x hexadecimal or 0 octal. A negative one comes out in two's complement. */
static gboolean parse_number(const char *text, guint64 *out)
{
    char *end;
    errno = 0;
    *out = *text == '-' ? (guint64)g_ascii_strtoll(text, &end, 0) : g_ascii_strtoull(text, &end, 0);
    return !errno && g_ascii_isdigit(text[*text == '-']) && !*end;
}

guint64 filter_number(const PolicyFilter *filter, guint index)
{
    guint64 value;
    parse_number(filter_value(filter, index)->text, &value);
    return value;
}

static gboolean check_number(const Literal *literal, ValueType type, gboolean is_mask,
                             GError **error)
{
    guint64 value, highest = G_MAXUINT64 >> (64 - 8 * type.size + (type.is_signed && !is_mask));
    gint64 lowest = type.is_signed ? G_MININT64 >> (64 - 8 * type.size) : 0;
    if (!parse_number(literal->text, &value))
        return location_fail(literal->location, error,
                             "\"%s\" is not a whole number of at most 64 bits", literal->text);
    if (*literal->text == '-' ? (gint64)value < lowest : value > highest)
        return location_fail(literal->location, error, "%s does not fit in %s integer of %u bits",
                             literal->text, type.is_signed ? "a signed" : "an unsigned",
                             8 * type.size);
    return TRUE;
}

static gboolean check_text(const PolicyFilter *filter, const Literal *literal, GError **error)
{
    size_t length = strlen(literal->text);
    if (length >= TRACE_TEXT_BYTES)
        return location_fail(literal->location, error,
                             "this value is %zu bytes long; the limit is %d", length,
                             TRACE_TEXT_BYTES - 1);
    if (filter->subject == FILTER_BINARY && filter->operation != OPERATOR_POSTFIX &&
        *literal->text != '/')
        return location_fail(literal->location, error,
                             "a binary's path is absolute, so \"%s\" matches none; give the whole "
                             "path, or use Postfix",
                             literal->text);
    if (filter->subject == FILTER_CGROUP && !length)
        return location_fail(literal->location, error,
                             "a cgroup's path cannot be empty; the root is \".\"");
    return TRUE;
}

gboolean filter_is_textual(const PolicyFilter *filter, ValueType type)
{
    guint64 unused;
    if (type.kind != VALUE_TASK)
        return type.kind != VALUE_UNKNOWN && type.kind != VALUE_NUMBER &&
               type.kind != VALUE_POINTER;
    /* Numbers stand for a task's pid, and anything else for its name. */
    if (filter->operation == OPERATOR_EQUAL)
        return !parse_number(filter_value(filter, 0)->text, &unused);
    return filter->operation <= OPERATOR_POSTFIX;
}

gboolean filter_check(const PolicyFilter *filter, ValueType type, GError **error)
{
    const Literal *operation = &filter->written_operation;
    gboolean textual = filter_is_textual(filter, type);
    if (type.kind == VALUE_SKIPPED ||
        (filter->operation != OPERATOR_EQUAL && textual != (filter->operation <= OPERATOR_POSTFIX)))
        return location_fail(operation->location, error, "%s cannot be applied to %s",
                             operation->text, value_kind_name(type.kind));
    if (type.kind == VALUE_TASK)
        type = (ValueType){.kind = VALUE_NUMBER, .size = 4};
    for (guint i = 0; i < filter->values->len; i++) {
        const Literal *value = filter_value(filter, i);
        if (textual ? !check_text(filter, value, error)
                    : !check_number(value, type, filter->operation == OPERATOR_MASK, error))
            return FALSE;
    }
    return TRUE;
}
