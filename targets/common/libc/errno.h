#pragma once

extern int errno;

#define EPERM 1
#define EIO 5
#define ENXIO 6
#define ENOMEM 12
#define EINVAL 22
#define EFBIG 27
#define EDOM 33
#define ERANGE 34
#define ENOSYS 38
