# `make matrix` runs the shipped matrix, or MATRIX, with MATRIX_FLAGS such as --shard 1/4.
MATRIX ?= kernels/matrix.yaml
MATRIX_FLAGS ?=
export MATRIX

.PHONY: matrix matrix-kernels

matrix: matrix-kernels
	set -f; build/coldread matrix "$$MATRIX" $(MATRIX_FLAGS)

# Without a network the cached kernels still serve.
matrix-kernels: setup-test-all all
	-build/coldread kernel get --update debian:stable debian:latest
	build/coldread kernel build apt:linux-source-6.12 --name small
