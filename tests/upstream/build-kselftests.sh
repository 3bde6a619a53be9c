#!/bin/sh
# build-kselftests.sh SOURCE COLLECTION FOLDER [VARIABLE=VALUE]...
# Builds one collection of the selftests in SOURCE with the kernel's own makefiles, and installs it
# as FOLDER, unless that exists.
set -eu
source=$1 collection=$2 folder=$(realpath -m "$3")
shift 3

[ ! -d "$folder" ] || exit 0
mkdir -p "$folder.build"
MAKEFLAGS='' make -s -C "$source/tools/testing/selftests" TARGETS="$collection" SKIP_TARGETS= \
    FORCE_TARGETS=1 O="$folder.build" INSTALL_PATH="$folder.build/installed" "$@" install
mv -T "$folder.build/installed" "$folder"
rm -rf "$folder.build"
