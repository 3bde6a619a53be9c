/* Spares an emulated guest the unpacking of its kernel, which the host does seven times as fast. */
#pragma once

#include "host/kernel/arch.h"

/* A copy of the boot @image in which the stand-in of its ArchLoader takes the place of the
 * compressed kernel. NULL if @image has to be booted as it is, because of its compression. */
GBytes *hollow_image_new(const Arch *arch, GBytes *image);
