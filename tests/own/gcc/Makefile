# The images beside this file, from Debian 12's gcc-arm-none-eabi and gcc-avr. They are committed so that
# the tests need neither. Rebuild them after a change to ../ladder.c.
FLAGS = -std=gnu99 -DRANDOMIZED -nostartfiles -Wl,-e,main -fdebug-prefix-map=$(CURDIR)=.
ARM = arm-none-eabi-gcc $(FLAGS) -mthumb -O2 -g1 -gdwarf-4 -Wl,--nmagic --specs=nano.specs

all: m4.elf m0.elf xmega.elf

# Flash at 0 and a second RAM, unlike any board of ours.
m4.elf: ../ladder.c board.ld
	$(ARM) -mcpu=cortex-m4 -T board.ld $< -o $@

# The toolchain's default layout, in which the data follows the code.
m0.elf: ../ladder.c
	$(ARM) -mcpu=cortex-m0 $< -o $@

xmega.elf: ../ladder.c
	avr-gcc -std=gnu99 -DRANDOMIZED -Wno-unknown-pragmas -mmcu=atxmega128d4 -Os $< -o $@
	avr-strip --strip-debug $@
