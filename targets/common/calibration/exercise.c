/* The firmware of `cw calibrate`. It drives one bus after another with random words, in constant time.
 *
 * The host learns what each bus carried by simulating this image, so the exact instructions do not matter.
 * What matters is that each bus is seen both with the others and without them, and that a word follows both
 * another random word and itself: otherwise the weights of set bits and of flipped bits cannot be told apart.
 */
#include <string.h>

#include "harness.h"
#include "random.h"

/* A word fills a register. A product is the widest that the core multiplies in one go. */
#if defined(__AVR__)
typedef uint8_t word;
typedef uint16_t product;
#elif defined(__ARM_ARCH_7EM__)
typedef uint32_t word;
typedef uint64_t product;
#else
typedef unsigned word;
typedef unsigned product;
#endif

enum { ROUNDS = 4, READ = 40, WRITTEN = 24, BLOCK = 4, SCATTER = 64 };

/* Each round has READ words of `pool` to itself, and overwrites up to WRITTEN of `cells`. Random addresses
 * fall on the first SCATTER words of either. Both are random before the trigger rises. */
static _Alignas(4) word pool[ROUNDS * READ], cells[ROUNDS * WRITTEN];

extern uint8_t harness_key[32];

/* The optimizer must have the value in a register here, and knows nothing of it afterwards. */
#define KEEP(value) __asm__ volatile("" : "+r"(value))
#define NOPS(count) __asm__ volatile(".rept " #count "\n nop\n .endr")
/* As NOPS, but no computation on the four working values can be moved across it. */
#define HOLD(count) __asm__ volatile(".rept " #count "\n nop\n .endr" : "+r"(a), "+r"(b), "+r"(c), "+r"(d))
#define LOAD(value, place) do { value = *(volatile word *)&(place); KEEP(value); } while (0)
#define STORE(place, value) (*(volatile word *)&(place) = (value))
#define COMPUTE(value, expression) do { value = (word)(expression); KEEP(value); } while (0)
#define MULTIPLY(expression) do { product p = (expression); KEEP(p); } while (0)
#if defined(__MSP430__)
#define COPY(to, from) __asm__ volatile("mov %1, %0" : "+r"(to) : "r"(from))
#else
#define COPY(to, from) __asm__ volatile("mov %0, %1" : "+r"(to) : "r"(from))
#endif
#define PART __attribute__((noinline)) static void

PART loads(word *in)
{
    word a, b, c;
    LOAD(a, in[0]); NOPS(2);
    LOAD(b, in[1]); NOPS(1);
    LOAD(c, in[1]); NOPS(3);
    LOAD(a, in[2]);
    LOAD(b, in[3]);
    LOAD(c, in[4]); NOPS(2);
    LOAD(a, in[4]);
    LOAD(b, in[5]);
}

PART stores(word *in, word *out)
{
    word a, b, c;
    LOAD(a, in[6]);
    LOAD(b, in[7]);
    LOAD(c, in[8]); NOPS(2);
    STORE(out[0], a); NOPS(2);
    STORE(out[1], a); NOPS(1);
    STORE(out[2], b); NOPS(3);
    STORE(out[2], b);
    STORE(out[3], c);
    STORE(out[4], a); NOPS(2);
    /* A load between stores tells one shared data bus from a bus for each direction. */
    LOAD(b, in[9]); NOPS(1);
    STORE(out[5], a); NOPS(2);
    LOAD(c, in[9]);
    STORE(out[6], c);
}

/* A byte's neighbours in its word are as random as the byte. */
PART bytes(word *in, word *out)
{
    volatile uint8_t *from = (uint8_t *)(in + 10), *to = (uint8_t *)(out + 8);
    uint8_t a = from[0]; NOPS(2);
    uint8_t b = from[1]; NOPS(1);
    uint8_t c = from[6]; NOPS(3);
    to[0] = a; NOPS(2);
    to[3] = b; NOPS(1);
    to[5] = c;
    to[10] = c;
}

PART arithmetic(word *in)
{
    word a, b, c, d;
    LOAD(a, in[18]);
    LOAD(b, in[19]);
    LOAD(c, in[20]);
    LOAD(d, in[21]); HOLD(2);
    COMPUTE(a, a + b); HOLD(2);
    COMPUTE(c, c ^ b); HOLD(1);
    COMPUTE(c, c & d); HOLD(3);
    COMPUTE(d, d - a);
    COMPUTE(b, b | a);
    COMPUTE(c, c + d); HOLD(2);
    COMPUTE(a, a ^ 0x5a); HOLD(1);
    COMPUTE(d, d + 1); HOLD(2);
    COMPUTE(b, b ^ c);
    /* An access between two operations moves the operand ports, and leaves the ALU's operands alone. */
    LOAD(d, in[22]); HOLD(1);
    COMPUTE(a, a + c); HOLD(2);
    COMPUTE(d, d << 1);
    COMPUTE(b, b + a);
}

/* Each copy overwrites a random register with another. */
PART registers(word *in)
{
    word a, b, c;
    LOAD(a, in[23]);
    LOAD(b, in[24]);
    LOAD(c, in[25]); NOPS(2);
    COPY(a, b); NOPS(2);
    COPY(a, b); NOPS(1);
    COPY(b, c); NOPS(3);
    COPY(c, a);
    COPY(a, b);
}

PART products(word *in)
{
    word a, b, c, d;
    LOAD(a, in[26]);
    LOAD(b, in[27]);
    LOAD(c, in[28]);
    LOAD(d, in[29]); HOLD(2);
    MULTIPLY((product)a * b); HOLD(2);
    MULTIPLY((product)a * c); HOLD(1);
    MULTIPLY((product)d * c); HOLD(3);
    /* The multiplier's inputs stay as they are while the ALU works. */
    COMPUTE(a, a ^ b); HOLD(1);
    MULTIPLY((product)d * b);
    MULTIPLY((product)a * c + b + d); HOLD(2);
    COMPUTE(c, c + d);
    MULTIPLY((product)b * c + a + d);
}

/* No core here has a cache in front of its RAM, so a random address takes no other time than a fixed one. */
PART addresses(word *in)
{
    word a, b, c;
    LOAD(a, in[30]);
    LOAD(b, in[31]);
    word *first = pool + a % SCATTER, *second = cells + b % SCATTER;
    KEEP(first);
    KEEP(second); NOPS(2);
    LOAD(c, *first); NOPS(2);
    LOAD(a, *second); NOPS(1);
    LOAD(b, in[32]); NOPS(3);
    STORE(*second, c); NOPS(1);
    LOAD(c, *(volatile word *)((uint8_t *)pool + (b & (SCATTER - 1) * sizeof(word))));
}

/* Without pauses, as in real code. An instruction that has close neighbours has only one cycle to lie in. */
PART mixed(word *in, word *out)
{
    word a, b, c, d;
    LOAD(a, in[37]);
    LOAD(b, in[38]);
    COMPUTE(c, a + b);
    LOAD(d, in[39]);
    COMPUTE(a, a ^ d);
    STORE(out[12], c);
    COMPUTE(b, b - d);
    STORE(out[13], a);
    COMPUTE(c, (product)c * d);
    LOAD(d, in[14]);
    COMPUTE(a, (product)b * d);
    STORE(out[14], c);
    COPY(c, b);
    LOAD(b, in[15]);
    COMPUTE(d, a + b);
    STORE(out[15], d);
}

/* Where a core has instructions that move several words, the compiler takes them for this. */
PART blocks(word *in, word *out)
{
    struct block { word words[BLOCK]; };
    *(struct block *)(out + 20) = *(struct block *)(in + 33);
}

/* Nothing has to be set up after a reset. */
void harness_start(void) {}

void harness_prepare(uint8_t out[32])
{
    random_bytes((uint8_t *)pool, sizeof pool);
    random_bytes((uint8_t *)cells, sizeof cells);
    /* The answer shows the host that the board runs this code, and has received its requests. */
    memcpy(out, harness_key, 32);
}

/* The build gives the harness's function under test this name. */
uint8_t exercise(uint8_t out[32], const uint8_t scalar[32], const uint8_t point[32])
{
    (void)out, (void)scalar, (void)point;
#pragma clang loop unroll(disable)
    for (uint8_t round = 0; round < ROUNDS; round++) {
        word *in = pool + round * READ, *to = cells + round * WRITTEN;
        loads(in);
        stores(in, to);
        arithmetic(in);
        bytes(in, to);
        products(in);
        registers(in);
        addresses(in);
        mixed(in, to);
        blocks(in, to);
    }
    /* In this rest the scope's noise is seen alone, and a scope that lags still gets all of the above. */
    NOPS(400);
    return STATUS_OK;
}
