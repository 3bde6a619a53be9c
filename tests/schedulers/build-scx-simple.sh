#!/bin/sh
# build-scx-simple.sh TARBALL BTF FOLDER
# Builds the kernel's own example scheduler as FOLDER/build/bin/scx_simple, and leaves its BPF
# object in FOLDER/build/obj/sched_ext. It builds its own libbpf and bpftool on the way.
set -eu
tarball=$1 btf=$2 folder=$3

[ ! -x "$folder/build/bin/scx_simple" ] || exit 0
mkdir -p "$folder/source"
tar -xf "$tarball" -C "$folder/source" --strip-components=1 --wildcards --no-wildcards-match-slash \
    '*/tools/sched_ext' '*/tools/lib' '*/tools/include' '*/tools/bpf' '*/tools/build' \
    '*/tools/scripts' '*/tools/arch' '*/kernel/bpf' '*/scripts'
MAKEFLAGS='' make -s -C "$folder/source/tools/sched_ext" O="$folder" CLANG=clang-19 \
    VMLINUX_BTF="$btf" scx_simple
