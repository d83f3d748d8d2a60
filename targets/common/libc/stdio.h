/* Declarations only, for the self-tests that libraries carry. The harness has no console. */
#pragma once
#include <stdarg.h>
#include <stddef.h>

#define EOF (-1)

typedef struct FILE FILE;
extern FILE *stdin, *stdout, *stderr;

int printf(const char *format, ...);
int fprintf(FILE *stream, const char *format, ...);
int snprintf(char *text, size_t size, const char *format, ...);
int vsnprintf(char *text, size_t size, const char *format, va_list arguments);
int puts(const char *text);
int putchar(int character);
