# Why some of the kernel's selftests fail in vm/suites/kselftest/*.

cgroup:test_kmem/test_kmem_basic: >-
  It fills the slab with negative dentries by looking up missing names in /, and the guest's root is
  in RAM, which keeps none.
cgroup:test_kmem/test_percpu_basic: >-
  It wants the memory.current of 1,000 cgroups within 256 KiB a CPU of their percpu memory, and
  forgets their 3 MB of slab, so it needs 12 CPUs.

# These two measure time, and may pass under KVM.
cgroup:test_cpu/test_cpucg_stats: >-
  It allows 40 ms beyond 2 s of CPU time. An emulated guest can take longer than that to start the
  hog, notice the end and exit.
cgroup:test_cpu/test_cpucg_max: >-
  It allows 26 ms of CPU time under a quota of 1%. An emulated guest uses more than that to start the
  hog and exit, and the quota is enforced only at the tick.
