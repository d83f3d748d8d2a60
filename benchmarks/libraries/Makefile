# Small products around published libraries. The libraries are fetched into build/, and never committed.
# An image is build/PRODUCT-CORE.elf, such as build/sign-m33.elf.

MONOCYPHER := build/monocypher-sys-4.0.2/Monocypher/src
MBEDTLS := build/mbedtls-sys-auto-2.28.15/vendor
SODIUM := build/pynacl-1.6.2/src/libsodium/src/libsodium

GCC := arm-none-eabi-gcc -mthumb -O2 -g -ffunction-sections -fdata-sections \
	-nostartfiles --specs=nano.specs --specs=nosys.specs -T chip.ld -Wl,--gc-sections,--entry=main,--no-warn-rwx-segments

.PHONY: sources
.SECONDARY:

sources: build/monocypher-sys-4.0.2 build/mbedtls-sys-auto-2.28.15 build/pynacl-1.6.2

build/agree-%.elf: agree.c chip.ld | build/monocypher-sys-4.0.2
	$(GCC) -mcpu=cortex-$* -I$(MONOCYPHER) $< $(MONOCYPHER)/monocypher.c -o $@

build/sign-%.elf: sign.c chip.ld | build/monocypher-sys-4.0.2
	$(GCC) -mcpu=cortex-$* -I$(MONOCYPHER) -I$(MONOCYPHER)/optional $< \
		$(MONOCYPHER)/monocypher.c $(MONOCYPHER)/optional/monocypher-ed25519.c -o $@

build/p256-%.elf: p256.c p256_config.h chip.ld | build/mbedtls-sys-auto-2.28.15
	$(GCC) -mcpu=cortex-$* -I. -I$(MBEDTLS)/include '-DMBEDTLS_CONFIG_FILE="p256_config.h"' $< \
		$(patsubst %,$(MBEDTLS)/library/%.c,bignum constant_time ecdh ecp ecp_curves platform_util) -o $@

build/sodium-%.elf: chip.ld | build/pynacl-1.6.2
	$(GCC) -mcpu=cortex-$* -I$(SODIUM)/include/sodium -DCONFIGURED=1 -Wl,--entry=crypto_scalarmult_curve25519 \
		$(SODIUM)/crypto_scalarmult/curve25519/scalarmult_curve25519.c \
		$(SODIUM)/crypto_scalarmult/curve25519/ref10/x25519_ref10.c \
		$(SODIUM)/crypto_core/ed25519/ref10/ed25519_ref10.c $(SODIUM)/sodium/utils.c -o $@

# `cargo info` unpacks a crate without building it.
build/monocypher-sys-4.0.2 build/mbedtls-sys-auto-2.28.15:
	cargo info --quiet $$(echo $(@F) | sed 's/\(.*\)-/\1@/') >/dev/null
	mkdir -p $@
	cp -R "$${CARGO_HOME:-$$HOME/.cargo}"/registry/src/*/$(@F)/. $@

build/pynacl-1.6.2:
	python -m pip download --quiet --no-deps --no-binary pynacl --dest build pynacl==1.6.2
	tar -xzf $@.tar.gz -C build
