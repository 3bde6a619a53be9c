# Installing and packaging. The program finds its files from where it lies, so PREFIX is not
# compiled in, and one build serves any prefix.
PREFIX ?= /usr/local
DESTDIR ?=
DEB_DIR ?= build

# sh and zsh leave the tilde in `make install PREFIX=~/.local` alone.
override PREFIX := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
override DESTDIR := $(patsubst ~/%,$(HOME)/%,$(DESTDIR))
override DEB_DIR := $(patsubst ~/%,$(HOME)/%,$(DEB_DIR))
export PREFIX DESTDIR DEB_DIR

.PHONY: install uninstall deb

install: all
	runner/dist/install.sh build "$$DESTDIR$$PREFIX"

uninstall:
	cd "$$DESTDIR$$PREFIX" && rm -rf bin/coldread bin/coldread-bisect include/coldread.mk \
		lib/coldread share/coldread share/doc/coldread \
		share/man/man1/coldread.1 share/bash-completion/completions/coldread

deb: all setup-deb
	runner/dist/deb.sh build "$$DEB_DIR"
