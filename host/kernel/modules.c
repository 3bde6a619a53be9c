#include "host/kernel/modules.h"

#define MODULES_MAX 4096

GArray *modules_list(Target *target)
{
    g_auto(Reader) reader = {.target = target};
    Field link = types_field(target->types, "module", "list");
    if (!link.present)
        return g_array_new(FALSE, FALSE, sizeof(VirtAddr));
    return reader_list(&reader, reader_symbol(&reader, "modules"), link, MODULES_MAX);
}
