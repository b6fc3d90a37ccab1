// A little of all that names and unwind rules come from, in a file small enough to mutate.
extern "C" int elsewhere(int);

static inline __attribute__((always_inline)) int inner(int n)
{
	return elsewhere(n) + 1;
}

namespace shop
{
template <typename T> __attribute__((noinline)) T total(T n)
{
	return n > 1 ? inner(n) * inner(n - 1) : 0;
}
} // namespace shop

extern "C" {
int outer(int n)
{
	alignas(64) volatile char realigned[64], sized[n];

	realigned[n] = sized[0] = 1;
	return shop::total(n) + realigned[0];
}

int alias(int) __attribute__((alias("outer")));

int (*choose())(int)
{
	return outer;
}

__attribute__((visibility("hidden"))) int chosen(int) __attribute__((ifunc("choose")));

int caller(int n)
{
	return chosen(n) + 1;
}
}
