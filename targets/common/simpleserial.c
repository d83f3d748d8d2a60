#include "simpleserial.h"

#include "hal.h"
#include "secret.h"
#include "status.h"

/* One byte of the CRC with polynomial 0x4d, by Barrett reduction: no table and no loop. */
static uint8_t crc_update(uint8_t crc, uint8_t byte)
{
    uint8_t x = crc ^ byte;
    uint8_t quotient = x ^ x >> 2 ^ x >> 4 ^ x >> 5;
    return (uint8_t)(quotient ^ quotient << 2 ^ quotient << 3 ^ quotient << 6);
}

uint8_t serial_receive(serial_request *request)
{
    uint8_t *frame = (uint8_t *)request;
    uint8_t distance, byte, crc = 0, size = 0, too_long = 0;

    /* A host sends bare zeros to resynchronize. */
    do
        distance = hal_receive();
    while (distance == 0);

    while ((byte = hal_receive()) != 0) {
        if (size == sizeof *request) {
            too_long = 1;
            continue;
        }
        /* Where the distance runs out the frame had a zero, and this byte is the next distance. */
        uint8_t was_zero = zero_mask(--distance);
        distance |= byte & was_zero;
        byte &= ~was_zero;
        frame[size++] = byte;
        crc = crc_update(crc, byte);
    }

    if (too_long)
        return STATUS_BAD_LENGTH;
    if (distance != 1)
        return STATUS_UNEXPECTED_ZERO;
    if (size < 4 || request->length != size - 4)
        return STATUS_BAD_LENGTH;
    /* The CRC of a message followed by its own CRC is zero. */
    return crc == 0 ? STATUS_OK : STATUS_BAD_CRC;
}

void serial_send(uint8_t command, const uint8_t *payload, uint8_t length)
{
    uint8_t frame[SERIAL_MAX_REPLY + 3];
    uint8_t size = 0, crc = crc_update(crc_update(0, command), length);

    frame[size++] = command;
    frame[size++] = length;
    while (length--) {
        crc = crc_update(crc, *payload);
        frame[size++] = *payload++;
    }
    frame[size++] = crc;

    /* From the end, replace each zero by the distance to the next one. */
    uint8_t distance = 1;
    for (uint8_t i = size; i--;) {
        uint8_t is_zero = zero_mask(frame[i]);
        frame[i] |= distance & is_zero;
        distance = (uint8_t)((distance & ~is_zero) + 1);
    }

    hal_send(distance);
    for (uint8_t i = 0; i < size; i++)
        hal_send(frame[i]);
    hal_send(0);
}
