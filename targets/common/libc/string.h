#pragma once
#include "../string.h"

void *memchr(const void *bytes, int byte, size_t size);
int strcmp(const char *a, const char *b);
int strncmp(const char *a, const char *b, size_t size);
char *strchr(const char *text, int character);
char *strcpy(char *to, const char *from);
char *strncpy(char *to, const char *from, size_t size);
char *strstr(const char *text, const char *part);
void explicit_bzero(void *bytes, size_t size);
