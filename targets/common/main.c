/* The main loop: one request, an optional reply, one acknowledgement. docs/firmware.md lists the commands. */
#include <string.h>

#include "harness.h"
#include "random.h"
#include "simpleserial.h"

enum { WINDOW_WHOLE, WINDOW_STEPS, WINDOW_STEPS_THEN_STOP };

/* "TARGET VARIANT FIELD HASH", which the build writes. */
extern const char firmware_identity[];

_Alignas(4) uint8_t harness_key[OPERATION_KEY_BYTES];
/* Every step reads this. If it shared a word of RAM with the request, each read would show the point. */
_Alignas(unsigned) struct window window;
volatile uint8_t declassified;

static uint8_t has_key, has_seed, triggers_whole_run;

static uint8_t set_window(uint8_t mode, uint16_t first, uint16_t last)
{
    if (mode == WINDOW_WHOLE) {
        first = 0;
        last = INT16_MAX;
    } else if (mode > WINDOW_STEPS_THEN_STOP || first >= last || last > LADDER_STEPS) {
        return STATUS_BAD_WINDOW;
    }
    triggers_whole_run = mode == WINDOW_WHOLE;
    window.first = first;
    window.last = last;
    window.stops = mode == WINDOW_STEPS_THEN_STOP;
    window.omitted = window.stops ? LADDER_STEPS - last : 0;
    return STATUS_OK;
}

#if LADDER_KEY == LADDER_KEY_SHARES
/* `has_key` is one of these once there is a key. */
enum { KEY_IS_NEW = 1, KEY_IS_SPLIT };

/* Splitting takes random bytes, so a new key waits for its first seed. The simulator calls this too. */
__attribute__((noinline)) void harness_split_key(void)
{
    random_restart_for_key();
    ladder_key_load(harness_key);
    memset(harness_key, 0, sizeof harness_key);
    random_restart();
    has_key = KEY_IS_SPLIT;
}
#endif

#ifdef HARNESS_ANY_CALL
/* Where the last part of a key or a point starts. That part comes with the command 'k' or 'p'. */
#define LAST_PART(size) ((uint32_t)((size) ? (size) - 1 : 0) / SERIAL_PART_BYTES * SERIAL_PART_BYTES)

/* How the latest run ended. */
static uint8_t outcome = STATUS_NO_KEY;

/* A scope can hold only so many bytes, so the host asks for each part of the output after the first. */
static uint8_t release(uint16_t part)
{
    if (part > (OPERATION_OUTPUT_BYTES - 1) / SERIAL_MAX_REPLY)
        return STATUS_BAD_LENGTH;
    if (outcome == STATUS_OK)
        harness_release(part);
    return outcome;
}

static uint8_t run(const uint8_t *payload)
{
    if (!has_key)
        return outcome = STATUS_NO_KEY;
    if (LADDER_RANDOMIZED && !has_seed)
        return outcome = STATUS_NO_SEED;
    has_seed = 0;
    uint32_t start = LAST_PART(OPERATION_POINT_BYTES);
    harness_take_point(start, payload, (uint8_t)(OPERATION_POINT_BYTES - start));
    random_restart();
    outcome = harness_set_up();
    if (outcome != STATUS_OK)
        return outcome;

    hal_trigger(triggers_whole_run);
    harness_call();
    hal_trigger(0);
    outcome = harness_outcome();
    return release(0);
}
#else
#define LAST_PART(size) 0

static inline void release(uint8_t output[OPERATION_OUTPUT_BYTES])
{
#if LADDER_KEY == LADDER_KEY_SHARES
    ladder_result_join(output);
#endif
    serial_send('r', output, OPERATION_OUTPUT_BYTES);
}

_Alignas(4) static uint8_t guarded_output[OPERATION_OUTPUT_BYTES];

/* This finds the output anew. A pointer that had waited through the run could have been struck by a fault. */
__attribute__((noinline)) static void release_guarded(void)
{
    release(guarded_output);
}

static uint8_t run(const uint8_t *payload)
{
    /* Aligned, since outside code may read and write its arguments by words. */
    _Alignas(4) uint8_t point[OPERATION_POINT_BYTES], output[OPERATION_OUTPUT_BYTES];

    if (!has_key)
        return STATUS_NO_KEY;
    if (LADDER_RANDOMIZED && !has_seed)
        return STATUS_NO_SEED;
    has_seed = 0;
#if LADDER_KEY == LADDER_KEY_SHARES
    if (has_key == KEY_IS_NEW)
        harness_split_key();
#endif
    memcpy(point, payload, sizeof point);
    random_restart();
#if LADDER_STEPS == 0
    harness_prepare(output);
#endif

    hal_trigger(triggers_whole_run);
    uint8_t status = OPERATION_FUNCTION(LADDER_VALIDATES ? guarded_output : output, harness_key, point);
    hal_trigger(0);

    if (status == STATUS_OK && LADDER_VALIDATES)
        release_guarded();
    else if (status == STATUS_OK)
        release(output);
    return status;
}
#endif

enum {
    KEY_REQUEST_BYTES = OPERATION_KEY_BYTES - LAST_PART(OPERATION_KEY_BYTES),
    POINT_REQUEST_BYTES = OPERATION_POINT_BYTES - LAST_PART(OPERATION_POINT_BYTES),
};

static uint8_t store(uint8_t *secret, uint8_t size, uint8_t *is_set, const uint8_t *payload)
{
    memcpy(secret, payload, size);
    *is_set = 1;
    return STATUS_OK;
}

static uint8_t store_key(const uint8_t *payload)
{
#if defined(CURVE_ORDER) && LADDER_STEPS != 0
    /* A run must not go on with the key before, as if this one had been taken. */
    has_key = 0;
    if (!ladder_key_is_valid(payload))
        return STATUS_BAD_KEY;
#endif
    return store(harness_key + LAST_PART(OPERATION_KEY_BYTES), KEY_REQUEST_BYTES, &has_key, payload);
}

static uint8_t reply(const char *text)
{
    serial_send('r', (const uint8_t *)text, (uint8_t)strlen(text));
    return STATUS_OK;
}

static uint16_t little_endian(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] | (unsigned)bytes[1] << 8);
}

#ifdef HARNESS_ANY_CALL
static uint8_t store_part(uint8_t is_key, const uint8_t *payload)
{
    uint32_t start = (uint32_t)little_endian(payload) * SERIAL_PART_BYTES;
    uint32_t last = is_key ? LAST_PART(OPERATION_KEY_BYTES) : LAST_PART(OPERATION_POINT_BYTES);
    if (start >= last)
        return STATUS_BAD_LENGTH;
    if (is_key)
        memcpy(harness_key + start, payload + 2, SERIAL_PART_BYTES);
    else
        harness_take_point(start, payload + 2, SERIAL_PART_BYTES);
    return STATUS_OK;
}
#endif

static uint8_t serve(const serial_request *request)
{
    const uint8_t *payload = request->payload;
    uint8_t command = request->command, length = request->length;

    /* ChipWhisperer's simpleserial_write() sends 'p' and 'k' as subcommands of command 1. */
    if (command == 1 && request->subcommand == 1)
        command = 'p';
    if (command == 1 && request->subcommand == 2)
        command = 'k';

    switch (command) {
    case 'k':
        return length == KEY_REQUEST_BYTES ? store_key(payload) : STATUS_BAD_LENGTH;
    case 's':
        return length == sizeof random_seed ? store(random_seed, length, &has_seed, payload) : STATUS_BAD_LENGTH;
    case 'p':
        return length == POINT_REQUEST_BYTES ? run(payload) : STATUS_BAD_LENGTH;
    case 't':
        if (length != 5)
            return STATUS_BAD_LENGTH;
        return set_window(payload[0], little_endian(payload + 1), little_endian(payload + 3));
    case 'i':
        return reply(firmware_identity);
    case 'v':
        return reply("\x03");
#ifdef HARNESS_ANY_CALL
    case 'K':
    case 'P':
        return length == SERIAL_MAX_REQUEST ? store_part(command == 'K', payload) : STATUS_BAD_LENGTH;
    case 'R':
        return length == 2 ? release(little_endian(payload)) : STATUS_BAD_LENGTH;
    case 'w':
        return reply("vw\x01ksptiKPR");
#else
    case 'w':
        return reply("vw\x01kspti");
#endif
    default:
        return STATUS_UNKNOWN_COMMAND;
    }
}

int main(void)
{
    static serial_request request;

    hal_init();
#if LADDER_STEPS == 0
    harness_start();
#endif
    set_window(WINDOW_WHOLE, 0, 0);
    for (;;) {
        uint8_t status = serial_receive(&request);
        if (status == STATUS_OK)
            status = serve(&request);
        serial_send('e', &status, 1);
    }
}
