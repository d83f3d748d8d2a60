/* The function under test, and the sizes of its buffers. The build defines these unless it is X25519. */
#ifndef OPERATION_H
#define OPERATION_H

#ifndef OPERATION_FUNCTION
#define OPERATION_FUNCTION x25519
#define OPERATION_KEY_BYTES 32
#define OPERATION_POINT_BYTES 32
#define OPERATION_OUTPUT_BYTES 32
#endif

#endif
