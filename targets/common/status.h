/* The status byte of an acknowledgement. Values below 0x10 are SimpleSerial's own. */
#ifndef STATUS_H
#define STATUS_H

enum {
    STATUS_OK = 0,
    STATUS_UNKNOWN_COMMAND = 1,
    STATUS_BAD_CRC = 2,
    STATUS_BAD_LENGTH = 4,
    STATUS_UNEXPECTED_ZERO = 5,
    STATUS_STOPPED = 0x10,
    STATUS_NO_KEY = 0x11,
    STATUS_NO_SEED = 0x12,
    STATUS_BAD_WINDOW = 0x13,
    STATUS_BAD_KEY = 0x14,
    STATUS_BAD_ENCODING = 0x15,
    STATUS_LOW_ORDER = 0x20,
    STATUS_ON_TWIST = 0x21,
    STATUS_FAULT_DETECTED = 0x22,
    STATUS_OFF_CURVE = 0x23,
    STATUS_REFUSED = 0x24,
    STATUS_SETUP_FAILED = 0x25,
};

#endif
