#!/bin/sh
# fetch-linux-source.sh SERIES FOLDER
# Unpacks what is needed to build the tools and selftests of Debian's linux-source-SERIES into
# FOLDER, unless that exists. Takes the installed package if there is one, and otherwise the one on
# this host's Debian mirror. Exits with 77 if neither has it.
set -eu
series=$1 folder=$2
package=linux-source-$series
tarball=/usr/src/$package.tar.xz

[ ! -d "$folder" ] || exit 0
mkdir -p "$(dirname "$folder")"
scratch=$(mktemp -d "$(realpath "$folder").XXXXXX")
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

unavailable() {
    echo "$*" >&2
    exit 77
}

download() {
    # shellcheck disable=SC2016 # apt fills these in
    mirror=${COLDREAD_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' \
        'Created-By: Packages' 'Origin: Debian' | awk '$2 !~ /-security$/ { print $1; exit }')}
    [ -n "$mirror" ] || unavailable "none of this host's apt sources is a Debian mirror"
    keyring=${COLDREAD_DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}
    for suite in stable-backports stable; do
        echo "deb [signed-by=$keyring] $mirror $suite main"
    done >"$scratch/sources.list"
    mkdir -p "$scratch/lists/partial"
    cat >"$scratch/apt.conf" <<END
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
APT::Update::Error-Mode "any";
APT::Cmd::Pattern-Only "true";
Acquire::Languages "none";
Dir::Etc::SourceList "$scratch/sources.list";
Dir::Etc::SourceParts "/dev/null";
Dir::State::Lists "$scratch/lists";
Dir::State::status "/dev/null";
Dir::Cache "$scratch";
END
    apt-get -qq -c "$scratch/apt.conf" update
    apt-cache -c "$scratch/apt.conf" show "$package" >/dev/null 2>&1 ||
        unavailable "the Debian mirror has no $package"
    (cd "$scratch" && apt-get -qq -c apt.conf download "$package")
    dpkg-deb -x "$scratch/$package"_*.deb "$scratch/package"
    tarball=$scratch/package$tarball
}

[ -f "$tarball" ] || download
mkdir "$scratch/source"
tar -xf "$tarball" -C "$scratch/source" --strip-components=1 --wildcards \
    --no-wildcards-match-slash '*/Makefile' '*/tools' '*/include' '*/scripts' '*/kernel/bpf' \
    '*/arch/x86/include'
mv -T "$scratch/source" "$folder"
