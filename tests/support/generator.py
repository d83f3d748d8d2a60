"""Small outside code that draws from our generator."""

import ladderlab

HEAD = """\
#include <stdint.h>
#include <stddef.h>
__attribute__((noinline)) void rng(uint8_t *buffer, size_t size) { while (size--) *buffer++ = 4; }
"""
# Its output starts with the last 8 bytes that it drew, after so many draws of 7.
DRAWS = """
void f(uint8_t *out, const uint8_t *key) {
    static volatile uint8_t data[DATA];
    uint8_t buffer[16];
    for (long i = 0; i < DRAWS; i++) rng(buffer + i % 4, 7);
    rng(out, 8);
    out[8] = data[0] = key[0];
}
"""
# The key waits in a register that our generator saves, while `refresh` handles only shares of it.
MASKED = """
volatile uint32_t share, sink;
__attribute__((noinline)) void refresh(void) {
    uint32_t mask;
    rng((uint8_t *)&mask, 4);
    AFTER; /* planted */
    share ^= mask;
}
void f(uint32_t *out, const uint32_t *key) {
    uint32_t mask;
    rng((uint8_t *)&mask, 4);
    register uint32_t held __asm__("r5") = *key;
    share = held ^ mask;
    __asm__ volatile("movs r0, #0\\n movs r1, #0\\n movs r2, #0\\n movs r3, #0\\n .rept 40\\n nop\\n .endr"
                     : "+r"(held) : : "r0", "r1", "r2", "r3", "memory");
    refresh();
    __asm__ volatile("nop" : "+r"(held) : : "memory");
    *out = held;
}
"""


def built(tmp_path, code, kind="source", target="stm32f4", args="out:4,secret:4", **macros):
    (source := tmp_path / "code.c").write_text(HEAD + code)
    options = {"function": "f", "args": args, "target": target}
    if kind == "source":
        return ladderlab.build(source=source, define=macros, rng_function="rng", **options)
    # A weak function keeps its calls, as one in another file would.
    source.write_text(HEAD.replace("noinline", "weak") + code)
    image = ladderlab.build(source=source, define=macros, **options)
    return ladderlab.build(elf=image.elf, rng_function="rng", **options)


def line_of(code, text):
    return (HEAD + code).partition(text)[0].count("\n") + 1


def t_test(firmware, **options):
    options = {"inputs": "fixed-vs-random-key", "key": "00000000", "seed": 1, "scope": "sim", **options}
    return ladderlab.tvla(firmware=firmware, during="refresh", **{"traces": 4000, **options})
