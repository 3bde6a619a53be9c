/* The buckets of every histogram of durations, shared by workers, BPF programs and the host:
 * four to each doubling of nanoseconds, up to 36 minutes. */
#pragma once

#define HISTOGRAM_BUCKETS 160

/* Has no loop and no count of leading zeros, so that it suits BPF. */
static inline unsigned histogram_bucket(unsigned long long ns)
{
    if (ns < 4)
        return (unsigned)ns;
    if (ns >> 41)
        return HISTOGRAM_BUCKETS - 1;
    unsigned shift = 0;
    shift += ns >> (shift + 32) >= 4 ? 32 : 0;
    shift += ns >> (shift + 16) >= 4 ? 16 : 0;
    shift += ns >> (shift + 8) >= 4 ? 8 : 0;
    shift += ns >> (shift + 4) >= 4 ? 4 : 0;
    shift += ns >> (shift + 2) >= 4 ? 2 : 0;
    shift += ns >> (shift + 1) >= 4 ? 1 : 0;
    return shift * 4 + (unsigned)(ns >> shift);
}

/* The shortest duration that falls in @bucket, which may be HISTOGRAM_BUCKETS. */
static inline unsigned long long histogram_bucket_start_ns(unsigned bucket)
{
    return bucket < 4 ? bucket : (4ULL + bucket % 4) << (bucket / 4 - 1);
}
