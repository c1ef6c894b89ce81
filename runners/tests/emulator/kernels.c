// Built twice: for gfx1100 as OpenCL C, and for the host, whose results are the expectation.
// Each function maps four words to one, with exactly defined arithmetic only.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef short short2_t __attribute__((ext_vector_type(2)));
typedef _Float16 half2_t __attribute__((ext_vector_type(2)));

#define BITS(type, value) __builtin_bit_cast(type, value)
#define CASE(name) static inline u32 name(u32 a, u32 b, u32 c, u32 d)
#define INVOCATIONS 256

static inline u64 wide(u32 high, u32 low) { return (u64)high << 32 | low; }
static inline u32 fold(u64 value) { return value ^ value >> 32; }
static inline float real(u32 bits) { return (int)bits * 0x1p-24f; }

CASE(division) { return a / (b | 1) + c % (d >> 20 | 1) + (int)a / (int)(c >> 9 | 1) + b / 7 + (int)d % 1000; }
CASE(wide_division) { return fold(wide(a, b) / wide(c >> 12, d | 1) + (long)wide(b, a) % (long)(c | 1)); }
CASE(wide_arithmetic) {
    u64 x = wide(a, b), y = wide(c, d);
    return fold(x * y + (x << (c & 63)) - (y >> (a & 63)) + ((long)x >> (d & 63)) + (x < y) + ((long)x > (long)y));
}
CASE(bit_counts) {
    return __builtin_popcountl(wide(a, b)) + __builtin_clz(c >> (a & 31) | 1) * 64 + __builtin_ctzl(wide(d | 1, a << 20)) * 4096 +
           __builtin_bitreverse32(b) + __builtin_bswap32(c) + __builtin_rotateleft32(d, a) + ((a & b) | (~a & c));
}
CASE(bytes) {
    return (u8)a * (u8)(b >> 8) + (signed char)(a >> 16) * (signed char)(c >> 24) + (u16)((u16)c / (u16)(d | 1)) +
           (a & 0xff00ff00 | d >> 8 & 0x00ff00ff) + (short)((short)b >> (c & 15)) + (a >> 8) * (d >> 8);
}
CASE(saturation) {
    return __builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_sub_sat((int)c, (int)d) ^
           __builtin_elementwise_min(__builtin_elementwise_max((int)a, -1000000000), 500000000);
}
CASE(packed_integers) {
    short2_t x = BITS(short2_t, a), y = BITS(short2_t, b), z = BITS(short2_t, c);
    return BITS(u32, __builtin_elementwise_max(x * y.yx + z, x >> (z & (short)15)) - __builtin_elementwise_add_sat(y + x, z.xx + x));
}
CASE(singles) {
    float x = real(a), y = real(b), z = __builtin_fmaf(-x, __builtin_fabsf(y), real(c));
    return BITS(u32, __builtin_floorf(z) * 0.15915494f + __builtin_rintf(x) - __builtin_fmaxf(y, 4.0f)) + (int)z + (x < y ? c : d);
}
CASE(doubles) {
    double x = (long)wide(a, b) * 0x1p-40, y = __builtin_fma(x, real(c), -(double)d);
    return fold(BITS(u64, __builtin_ceil(y) + x * 0.5)) + BITS(u32, (float)y) + fold((long)y) + (u32)(x * x * 0x1p-16);
}
CASE(halves) {
    half2_t x = {real(a), real(b)}, y = {real(c), real(d)}, product = x * y.yx;
    half2_t sum = product + -x;
    return BITS(u32, sum) + BITS(u32, __builtin_fmaf(x.y, y.x, real(a))) + (x.x < y.y);
}
CASE(divergent_loops) {
    u32 sum = 0;
    for (u32 i = 0; i < (a & 31); i++) {
        if (b >> i & 1) continue;
        for (u32 j = c & 7; j < 9 && sum % 11 != 3; j++) sum = sum * 31 + (d >> j);
        switch (sum & 7) {
        case 0: return sum + i;
        case 1: sum ^= c;
        case 4: sum += d; break;
        default: sum--;
        }
    }
    return sum;
}
CASE(indexed_arrays) {
    u32 words[70];
    u16 shorts[50];
    for (u32 i = 0; i < 70; i++) words[i] = a * i + b, shorts[i % 50] = c >> (i & 15);
    for (u32 i = 0; i < (d & 15); i++) words[shorts[(d >> i) % 50] % 70] += i;
    return words[a % 70] + words[b % 70] + (short)shorts[c % 50];
}

// Stores and loads of every size on eight words, in any address space.
typedef u32 three_t __attribute__((ext_vector_type(3)));
typedef u32 four_t __attribute__((ext_vector_type(4)));
#define AT(space, type, word) (*(volatile space type *)(cell + (word)))
#define ACCESSES(name, space)                                                                            \
    static inline u32 name(space u32 *cell, u32 a, u32 b, u32 c, u32 d) {                                \
        AT(space, four_t, 0) = (four_t){a, b, c, d};                                                     \
        AT(space, three_t, 4) = (three_t){d, a, c};                                                      \
        AT(space, u64, 6) = wide(b, d);                                                                  \
        AT(space, u16, a & 7) = b, AT(space, u8, c & 7) = d;                                             \
        three_t three = AT(space, three_t, b & 4);                                                       \
        four_t four = AT(space, four_t, c & 4);                                                          \
        return three.x + three.y * 3 + three.z * 5 + (four.x ^ four.y * 3 ^ four.z * 5 ^ four.w * 7) + \
               fold(AT(space, u64, d & 6)) + AT(space, u8, b & 7) + AT(space, signed char, d & 7) +      \
               AT(space, u16, c >> 29) + AT(space, short, a >> 29);                                      \
    }

#ifndef __AMDGCN__
#define __global
#define __local
#define __private
#endif
ACCESSES(global_accesses, __global)
ACCESSES(local_accesses, __local)
ACCESSES(private_accesses, __private)

#define ATOMICS(type, word, x, y)                                                              \
    {                                                                                          \
        __global type *place = (__global type *)(cell + word); type expected = x;              \
        sum = sum * 3 + fold(__atomic_fetch_add(place, x, __ATOMIC_RELAXED));                  \
        sum = sum * 3 + fold(__atomic_fetch_min(place, y, __ATOMIC_RELAXED));                  \
        sum = sum * 3 + fold(__atomic_fetch_xor(place, x, __ATOMIC_RELAXED));                  \
        sum = sum * 3 + fold(__atomic_fetch_max(place, y, __ATOMIC_RELAXED));                  \
        sum = sum * 3 + fold(__atomic_fetch_and(place, x, __ATOMIC_RELAXED));                  \
        sum = sum * 3 + fold(__atomic_fetch_or(place, y, __ATOMIC_RELAXED));                   \
        sum = sum * 3 + fold(__atomic_exchange_n(place, x + (y & 1), __ATOMIC_ACQ_REL));       \
        __atomic_compare_exchange_n(place, &expected, y, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
        sum += fold(expected);                                                                 \
    }

// The last results: eight words for each invocation.
static inline void memory(__global u32 *cell, __local u32 *shared, u32 a, u32 b, u32 c, u32 d) {
    four_t own[2];
    u32 sum = local_accesses(shared, b, c, d, a) + private_accesses((__private u32 *)own, c, d, a, b);
    sum += global_accesses(cell, a, b, c, d);
    ATOMICS(u32, 0, a, b)
    ATOMICS(int, 1, c, d)
    ATOMICS(u64, 2, wide(a, c), wide(b, d))
    ATOMICS(long, 4, wide(d, a), wide(c, b))
    cell[7] = sum;
}

#define CASES(each)                                                                                         \
    each(division) each(wide_division) each(wide_arithmetic) each(bit_counts) each(bytes) each(saturation) \
    each(packed_integers) each(singles) each(doubles) each(halves) each(divergent_loops) each(indexed_arrays)

// The inputs come first. The results follow, two for each case: one from an invocation's own inputs, and one from
// the first four words, which a compiler computes on the scalar unit where it can.
#define RUN(name)                                                                    \
    out[id] = name(own[0], own[1], own[2], own[3]);                                  \
    out[INVOCATIONS + id] = name(first[0], first[1], first[2], first[3]) + id; \
    out += 2 * INVOCATIONS;

#ifdef __AMDGCN__
// A buffer descriptor starts with the buffer's address.
struct set { __global u32 *address; u32 size, format; };

__attribute__((reqd_work_group_size(128, 1, 1))) __kernel void run(struct set set0) {
    __local u32 exchanged[128][4];
    u32 lane = __builtin_amdgcn_workitem_id_x(), group = __builtin_amdgcn_workgroup_id_x() * 128, id = group + lane;
    u32 first[4], own[4];
    for (u32 i = 0; i < 4; i++) {
        first[i] = __builtin_amdgcn_readfirstlane(set0.address[i]);
        exchanged[127 - lane][i] = set0.address[4 * (group + 127 - lane) + i];
    }
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    for (u32 i = 0; i < 4; i++) own[i] = exchanged[lane][i];
    __global u32 *out = set0.address + 4 * INVOCATIONS;
    CASES(RUN)
    __local four_t cells[128][2];
    memory(out + 8 * id, (__local u32 *)cells[lane], own[0], own[1], own[2], own[3]);
}
#else
#include <stdio.h>

int main(void) {
    static _Alignas(16) u32 first[1 << 16];
    size_t words = fread(first, 4, 1 << 16, stdin);
    for (u32 id = 0; id < INVOCATIONS; id++) {
        u32 *own = first + 4 * id, *out = first + 4 * INVOCATIONS;
        CASES(RUN)
        four_t shared[2];
        memory(out + 8 * id, (u32 *)shared, own[0], own[1], own[2], own[3]);
    }
    return fwrite(first, 4, words, stdout) != words;
}
#endif
