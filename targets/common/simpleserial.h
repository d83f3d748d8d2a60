/* SimpleSerial 2.1: COBS frames with a CRC-8.
 *
 * Nothing here branches on a payload byte: keys take the same time to arrive whatever they are.
 */
#ifndef SIMPLESERIAL_H
#define SIMPLESERIAL_H

#include <stdint.h>

#include "operation.h"

#ifdef HARNESS_ANY_CALL
/* A longer key or point comes in parts of this size, each but the last after its 16-bit index. */
#define SERIAL_PART_BYTES 128
#define SERIAL_MAX_REQUEST (2 + SERIAL_PART_BYTES)
#else
/* No key and no seed is longer than a point. */
#define SERIAL_MAX_REQUEST OPERATION_POINT_BYTES
#endif
#define SERIAL_MAX_REPLY 100

typedef struct {
    uint8_t command, subcommand, length;
    uint8_t payload[SERIAL_MAX_REQUEST + 1]; /* and the CRC */
} serial_request;

/* Waits for one frame and reads it to its end, even a bad one. Returns a status. */
uint8_t serial_receive(serial_request *request);

void serial_send(uint8_t command, const uint8_t *payload, uint8_t length);

#endif
