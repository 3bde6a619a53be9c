/* The key `scratch`: where to mount the scratch disk, and with which file system. */
#include "runner/scenario/load/loader.h"

const char *const scratch_type_names[] = {
    [SCRATCH_EXT4] = "ext4", [SCRATCH_XFS] = "xfs", [SCRATCH_BTRFS] = "btrfs", NULL};

gboolean load_scratch(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const YamlNode *at = node, *type = yaml_get(node, "type");
    Scenario *scenario = loader->scenario;
    guint index = SCRATCH_EXT4;

    if (!node)
        return TRUE;
    if (node->kind == YAML_MAP && !(yaml_check_map(node, WORDS("at", "type"), error) &&
                                    (at = yaml_require(node, "at", error))))
        return FALSE;
    if (type && !yaml_choice(type, "file system", scratch_type_names, &index, error))
        return FALSE;
    scenario->scratch = (Scratch){.path = loader_guest_path(loader, at, error), .type = index};
    if (!scenario->scratch.path)
        return FALSE;

    for (guint i = 0; i < scenario->work->len; i++) {
        const char *kind = ((const Work *)scenario->work->pdata[i])->kind;
        if (kind && g_strv_contains(WORDS("memory", "io"), kind))
            return yaml_fail(node, error,
                             "the scratch disk cannot be mounted, since work of the kind \"%s\" "
                             "uses it as a raw device",
                             kind);
    }
    return TRUE;
}
