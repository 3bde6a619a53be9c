name: nightly
kernels: [debian:6.1, debian:6.12, debian:6.18, debian:7.3, small]
scenarios: [noisy-neighbour]
