# Makes the root of each host. Part of one-host, whose variables it uses.
# shellcheck shell=bash disable=SC2154

BASE_KEPT_DAYS=14
TESTER_UID=60123

make_base() {
    [ -z "$(find "$base.done" -mtime -$BASE_KEPT_DAYS 2>/dev/null)" ] || return 0
    rm -rf --one-file-system "$base" "$base.done"
    unshare --mount --pid --fork --kill-child debootstrap --variant=minbase --force-check-gpg \
        --include=make,sudo,ccache --cache-dir="$debs" "$suite" "$base" "$mirror" 9>&-
    rm -f "$base"/var/cache/apt/archives/*.deb
    touch "$base.done"
}

# The root reaches the mirror as this host does, and starts no service.
configure_root() {
    cp -L --remove-destination /etc/hosts /etc/resolv.conf "$root/etc/"
    apt-config dump | { grep -iE '^Acquire::(.*::Proxy|Check-)' || true; } \
        >"$root/etc/apt/apt.conf.d/50from-host"
    echo "deb $mirror $suite main" >"$root/etc/apt/sources.list"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
    chmod +x "$root/usr/sbin/policy-rc.d"
    printf '%s\n' 'tester ALL=(ALL) NOPASSWD: ALL' \
        'Defaults env_keep += "http_proxy https_proxy no_proxy"' >"$root/etc/sudoers.d/tester"
}

add_tester() {
    local kvm
    enter useradd --uid $TESTER_UID --no-create-home --shell /bin/bash tester
    enter chown -R tester: /home/tester
    kvm=$(stat -c %g /dev/kvm 2>/dev/null || echo 0)
    [ "$kvm" -eq 0 ] || enter groupadd --non-unique --gid "$kvm" --users tester kvm
}

prefer_backports() {
    echo "deb $mirror $suite-backports main" >>"$root/etc/apt/sources.list"
    printf 'Package: src:qemu src:libvirt src:seabios\nPin: release n=%s\nPin-Priority: 990\n' \
        "$suite-backports" >"$root/etc/apt/preferences.d/backports"
}

# Debian's kernel, as the package that the running one would have come from.
add_host_kernel() {
    local work=$root/tmp/kernel
    # shellcheck disable=SC2016
    enter sh -ec 'cd /tmp; apt-get download -qq $(apt-cache depends linux-image-cloud-amd64 |
        sed -n "s/.*Depends: \(linux-image-[0-9]\)/\1/p")'
    dpkg-deb -x "$root"/tmp/linux-image-*.deb "$work"
    mkdir "$work/DEBIAN"
    printf '%s\n' "Package: linux-image-$(uname -r)" "Version: 1" "Architecture: amd64" \
        "Maintainer: coldread" "Description: the host's kernel" >"$work/DEBIAN/control"
    dpkg-deb -Znone --build "$work" "$1/kernel.deb"
    install -m 600 "$work"/boot/vmlinuz-* "$root/boot/vmlinuz-$(uname -r)"
    rm -r "$work" "$root"/tmp/linux-image-*.deb
}

# Stock Ubuntu has no Debian source, lets only root read its kernel, and lacks some of Debian's
# package names. Here its archive is a folder, filled with the packages that the checkout asks for.
imitate_ubuntu() {
    local archive=$root/srv/ubuntu packages file
    mapfile -t packages < <(sed 's/#.*//' "$here"/../../.setup/{run,test,deb}.packages | xargs -n 1 |
        grep -vxE 'chromium|bpftool')
    enter apt-get update -qq
    enter apt-get install -y -qq --download-only --no-install-recommends "${packages[@]}"
    mkdir "$archive" "$root/tmp/none" "$root/tmp/none/partial"
    enter apt-get install -y -qq --print-uris --no-install-recommends \
        -o Dir::Cache::archives=/tmp/none "${packages[@]}" | while read -r _ file _; do
        ln "$debs/$file" "$archive/${file//%/_}"
    done
    add_host_kernel "$archive"
    (cd "$archive" && dpkg-scanpackages . >Packages)
    echo "deb [trusted=yes] file:/srv/ubuntu ./" >"$root/etc/apt/sources.list"
    rm -r "$root"/var/lib/apt/lists/* "$root/tmp/none"
    printf '%s\n' 'PRETTY_NAME="Like Ubuntu"' NAME=Ubuntu ID=ubuntu ID_LIKE=debian \
        >"$root/usr/lib/os-release"
}

make_root() {
    make_base
    rm -rf --one-file-system "$root"
    cp -a "$base" "$root"
    configure_root
    add_tester
    case $host in
    *-backports) prefer_backports ;;
    ubuntu-like) imitate_ubuntu ;;
    esac
    enter apt-get update -qq
}

# The files as they stand, whether committed or not.
copy_checkout() {
    mkdir "$root/home/tester/coldread"
    tar -C "$here/../.." -c --anchored --exclude=./build --exclude=./.git --exclude='./coldread-*' . |
        tar -C "$root/home/tester/coldread" -x
    enter chown -R tester: /home/tester/coldread
}
