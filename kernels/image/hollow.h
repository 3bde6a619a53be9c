/* Spares an emulated guest the unpacking of its kernel, which the host does seven times as fast. */
#pragma once

#include "host/kernel/arch.h"

/* A copy of the boot @image in which a small loader takes the place of the compressed kernel. QEMU
 * must offer the guest @unpacked as the fw_cfg file @file_name. NULL if @image has to be booted as
 * it is, because of its compression or its layout. *@unpacked is set, unless the caller has it. */
GBytes *hollow_image_new(const Arch *arch, GBytes *image, const char *file_name, GBytes **unpacked);
