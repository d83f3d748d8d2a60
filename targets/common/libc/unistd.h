/* Portable libraries include this wherever they do not find Windows. The harness has no system calls. */
#pragma once
#include <sys/types.h>
