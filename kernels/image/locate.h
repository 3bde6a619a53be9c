/* Where kbuild and the distributions put an image, and the files that go with it. */
#pragma once

#include "kernels/kernel.h"

/* The image in a build tree, or in an unpacked package. */
char *locate_image(const char *folder, GError **error);

/* The image of the kernel that is running. */
char *locate_host_image(const char *release, GError **error);

/* Whether a package's file of this name is an image, a config, or to do with modules. */
gboolean locate_wants_file(const char *base_name);

/* Sets the modules_dir, config_path and elf_path that @kernel lacks, by looking around
 * @image_path, the file that it was read from. A vmlinux counts only if it has @build_id;
 * @build_tree is one more place to look for it, or NULL. */
void locate_companions(Kernel *kernel, const char *image_path, const char *build_id,
                       const char *build_tree);
