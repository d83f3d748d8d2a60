/* Runs jobs on one of simavr's ATmegas, as an oracle for state and cycles.
 *
 * The arguments name the chip, and where the RAM of a state starts.
 * stdin holds the size of an image, the image, and then jobs: a number of instructions and a state.
 * The state after each job goes to stdout.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <simavr/sim_avr.h>
#include <simavr/sim_core.h>

enum { RAM_SIZE = 0x200 };

struct state {
    uint32_t pc, cycles, sreg, sp, rampz;
    uint8_t registers[32], ram[RAM_SIZE];
};

static void ignore(avr_t *avr, const int level, const char *format, va_list arguments)
{
    (void)avr, (void)level, (void)format, (void)arguments;
}

int main(int count, char **arguments)
{
    if (count != 3) {
        return 1;
    }
    long ram = strtol(arguments[2], NULL, 0);
    avr_global_logger_set(ignore);
    avr_t *avr = avr_make_mcu_by_name(arguments[1]);
    avr_init(avr);
    uint32_t size, steps;
    struct state state;
    if (fread(&size, sizeof size, 1, stdin) != 1 || fread(avr->flash, 1, size, stdin) != size) {
        return 1;
    }
    while (fread(&steps, sizeof steps, 1, stdin) == 1 && fread(&state, sizeof state, 1, stdin) == 1) {
        memcpy(avr->data, state.registers, 32);
        memcpy(avr->data + ram, state.ram, RAM_SIZE);
        for (int bit = 0; bit < 8; bit++) {
            avr->sreg[bit] = state.sreg >> bit & 1;
        }
        if (avr->rampz) {
            avr->data[avr->rampz] = state.rampz;
        }
        _avr_sp_set(avr, state.sp);
        avr->pc = state.pc;
        avr->cycle = 0;
        while (steps--) {
            avr->run_cycle_count = 0;
            avr->pc = avr_run_one(avr);
            if (avr->state != cpu_Running) {
                return 2;
            }
        }
        memcpy(state.registers, avr->data, 32);
        memcpy(state.ram, avr->data + ram, RAM_SIZE);
        READ_SREG_INTO(avr, state.sreg);
        state.rampz = avr->rampz ? avr->data[avr->rampz] : 0;
        state.sp = _avr_sp_get(avr);
        state.pc = avr->pc;
        state.cycles = (uint32_t)avr->cycle;
        fwrite(&state, sizeof state, 1, stdout);
    }
    return 0;
}
