// Functions that go by more than one name, or share one. main() says how often each is called.
#define KEPT __attribute__((noinline))

static volatile int sink;

namespace shop
{
KEPT void add(int amount)
{
	sink = amount;
}

KEPT void add(double amount)
{
	sink = (int)amount + 1;
}

KEPT void address()
{
	sink = 2;
}

template <typename T> KEPT T twice(T value)
{
	sink = 3;
	return value + value;
}
} // namespace shop

extern "C" {
KEPT void plain()
{
	sink = 4;
}

void __other_name() __attribute__((alias("plain")));

static void (*choose())()
{
	return plain;
}

void chosen() __attribute__((ifunc("choose")));

static inline __attribute__((always_inline)) void melted()
{
	sink = 5;
}
}

#define REPEAT(count, call)               \
	for (int i = 0; i < (count); i++) \
	call

int main()
{
	REPEAT(3, shop::add(1));
	REPEAT(5, shop::add(1.0));
	REPEAT(7, shop::address());
	REPEAT(11, shop::twice(1));
	REPEAT(13, shop::twice(1L));
	REPEAT(17, plain());
	melted();
}
