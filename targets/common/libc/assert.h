/* An assertion is a branch, and `cw timing` reports one on a secret. -DNDEBUG removes them. */
#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
_Noreturn void abort(void);
#define assert(condition) ((condition) ? (void)0 : abort())
#endif

#define static_assert _Static_assert
