description: fio's random direct reads and writes of 4 KiB on the scratch disk.
duration: until-done
timeout: 2min
cgroups:
  bench:
    work:
      - run: [fio, --name=random, --filename=/dev/vda, --size=64M, --rw=randrw, --bs=4k, --direct=1,
              --ioengine=psync, --time_based, --runtime=3, --output-format=json]
        metrics:
          read_iops: {json: jobs.0.read.iops, unit: ops/s}
          write_iops: {json: jobs.0.write.iops, unit: ops/s}
          read_bandwidth: {json: jobs.0.read.bw_bytes, unit: B/s}
          read_p99: {json: 'jobs.0.read.clat_ns.percentile["99.000000"]', unit: ns}
          write_p99: {json: 'jobs.0.write.clat_ns.percentile["99.000000"]', unit: ns}
expect:
  - {metric: command.read_iops, min: 1}
  - {metric: command.write_iops, min: 1}
