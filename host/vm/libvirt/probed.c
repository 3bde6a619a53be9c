#include "host/vm/libvirt/probed.h"

#include "host/base/files.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <string.h>

/* A blocker is a feature that keeps a model from being usable. */
#define UNUSED "/qemuCaps/cpu/blocker | /qemuCaps/cpu[not(@typename = ../machine/@defaultCPU)]"
#define SIGN_OF_UNTRIMMED "<blocker "

/* NULL if @text is not XML, as when another process is just writing it. */
static xmlChar *trim(const char *text)
{
    xmlDoc *document = xmlReadDoc((const xmlChar *)text, NULL, NULL,
                                  XML_PARSE_NOBLANKS | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    if (!document)
        return NULL;
    xmlXPathContext *context = xmlXPathNewContext(document);
    xmlXPathObject *found = xmlXPathEval((const xmlChar *)UNUSED, context);
    /* Backwards, so that a node goes before its parent. */
    for (int i = xmlXPathNodeSetGetLength(found->nodesetval); i-- > 0;) {
        xmlNode *node = g_steal_pointer(&found->nodesetval->nodeTab[i]);
        xmlUnlinkNode(node);
        xmlFreeNode(node);
    }
    xmlChar *trimmed = NULL;
    xmlDocDumpMemory(document, &trimmed, &(int){0});
    xmlXPathFreeObject(found);
    xmlXPathFreeContext(context);
    xmlFreeDoc(document);
    return trimmed;
}

void probed_drop_cpu_models(const char *folder)
{
    g_auto(GStrv) names = files_list(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *text =
            g_str_has_suffix(*name, ".xml") ? files_read_text(folder, *name) : NULL;
        xmlChar *trimmed = text && strstr(text, SIGN_OF_UNTRIMMED) ? trim(text) : NULL;
        if (!trimmed)
            continue;
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        g_file_set_contents_full(path, (const char *)trimmed, -1, G_FILE_SET_CONTENTS_CONSISTENT,
                                 0600, NULL);
        xmlFree(trimmed);
    }
}
