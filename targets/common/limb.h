/* A limb is the widest number whose product the core computes in a fixed time. */
#ifndef LIMB_H
#define LIMB_H

#include <stdint.h>

#ifdef __ARM_FEATURE_DSP
typedef uint32_t __attribute__((may_alias)) limb;
typedef uint64_t product;
#else
typedef uint16_t __attribute__((may_alias)) limb;
typedef uint32_t product;
#endif

#endif
