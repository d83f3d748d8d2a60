/* Calls outside code that has any arguments. firmware/external/call_source.py writes the header that says how.
 *
 * That header defines CALL(), BUFFER_BYTES, and the lists KEY_PIECES, POINT_PIECES, OUTPUT_PIECES and
 * BLANK_PIECES. It may define RESULT with REFUSED(result), SET_UP(), and STORED_KEY.
 */
#include "harness.h"
#include "simpleserial.h"

/* The part of the key, the point or the output that one buffer holds. One of no bytes ends a list. */
typedef struct {
    uint32_t offset, start, size;
} piece;

_Alignas(8) uint8_t ladderlab_buffers[BUFFER_BYTES + 1];
extern uint8_t harness_key[OPERATION_KEY_BYTES];

static const piece key_pieces[] = {KEY_PIECES}, point_pieces[] = {POINT_PIECES},
                   output_pieces[] = {OUTPUT_PIECES}, blank_pieces[] = {BLANK_PIECES};
#ifdef RESULT
static volatile RESULT result;
#endif

/* Where the byte at `position` of the key, the point or the output lies, if any buffer holds it. */
static volatile uint8_t *place_of(const piece *each, uint32_t position)
{
    for (; each->size; each++)
        if (position - each->start < each->size)
            return ladderlab_buffers + (each->offset + position - each->start);
    return 0;
}

void harness_take_point(uint32_t start, const uint8_t *bytes, uint8_t count)
{
    for (uint8_t i = 0; i < count; i++) {
        volatile uint8_t *place = place_of(point_pieces, start + i);
        if (place)
            *place = bytes[i];
    }
}

/* Volatile, so that this does not become a call of memcpy, which outside code may have replaced. */
static inline void copy(volatile uint8_t *to, const uint8_t *from, uint32_t size)
{
    while (size--)
        *to++ = *from++;
}

uint8_t harness_set_up(void)
{
    for (const piece *each = key_pieces; each->size; each++)
        copy(ladderlab_buffers + each->offset, harness_key + each->start, each->size);
#ifdef STORED_KEY
    copy(STORED_KEY, harness_key, OPERATION_KEY_BYTES);
#endif
#ifdef SET_UP
    if (!SET_UP())
        return STATUS_SETUP_FAILED;
#ifdef STORED_KEY
    /* One set-up derives something from the stored key, and another clears the store. */
    copy(STORED_KEY, harness_key, OPERATION_KEY_BYTES);
#endif
#endif
    for (const piece *each = blank_pieces; each->size; each++)
        for (uint32_t i = 0; i < each->size; i++)
            ((volatile uint8_t *)ladderlab_buffers)[each->offset + i] = 0;
    return STATUS_OK;
}

/* The result is only stored here, and looked at once the trigger has fallen. */
void harness_call(void)
{
#ifdef RESULT
    result = CALL();
#else
    CALL();
#endif
}

static uint8_t output_byte(uint32_t position)
{
#ifdef RESULT
    if (!output_pieces->size)
        return (uint8_t)((uint16_t)result >> (position ? 8 : 0));
#endif
    return *place_of(output_pieces, position);
}

uint8_t harness_outcome(void)
{
#ifdef REFUSED
    if (REFUSED(result))
        return STATUS_REFUSED;
#endif
    return STATUS_OK;
}

void harness_release(uint16_t part)
{
    uint8_t bytes[SERIAL_MAX_REPLY], count = 0;
    uint32_t position = (uint32_t)part * SERIAL_MAX_REPLY;
    while (count < sizeof bytes && position < OPERATION_OUTPUT_BYTES)
        bytes[count++] = output_byte(position++);
    serial_send('r', bytes, count);
}
