#!/bin/sh
# build-schedulers.sh SOURCE BTF FOLDER
# Builds the example schedulers in SOURCE for the kernel that BTF describes, unless FOLDER exists.
# FOLDER gets each program, such as scx_simple, and its object, such as scx_simple.bpf.o.
set -eu
source=$1 btf=$2 folder=$(realpath -m "$3")

[ ! -d "$folder" ] || exit 0
mkdir -p "$folder.build"
# The verifier refuses what older compilers make of scx_qmap. In some releases of 6.12, scx_flatcg
# does not compile.
MAKEFLAGS='' make -s -k -C "$source/tools/sched_ext" O="$folder.build" CLANG=clang-22 \
    VMLINUX_BTF="$btf" || [ -x "$folder.build/build/bin/scx_simple" ]
cp "$folder.build"/build/obj/sched_ext/*.bpf.o "$folder.build/build/bin"
mv -T "$folder.build/build/bin" "$folder"
rm -rf "$folder.build"
