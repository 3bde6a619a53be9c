#include "host/scx/operations.h"

#include "host/scx/private.h"

/* The other form of the table, struct sched_ext_ops_cid, has its operations in the same places. */
gboolean scx_read_operation(ScxView *view, const char *name, gboolean *implemented, GError **error)
{
    g_auto(Reader) reader = {.target = view->target};
    Field member = types_field(view->target->types, "sched_ext_ops", name);
    VirtAddr ops = scx_variable_addr(view, &reader, &view->variables.ops);
    if (!ops.value)
        reader_fail(&reader, HOST_ERROR_MISSING, "no scheduler is attached");
    *implemented = member.present && reader_pointer(&reader, ops, member).value != 0;
    return reader_check(&reader, error);
}
