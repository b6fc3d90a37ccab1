// mangled SECONDS: spins in a method that is inlined into one with a very long name.
#include <map>
#include <string>

#include "../workload.h"

namespace shop
{
template <typename T> struct Basket {
	__attribute__((always_inline)) void weigh(int) const
	{
		SPIN(SPINS_PER_CLOCK_READ);
	}

	NOINLINE void total(const T &, double seconds) const
	{
		while (thread_cpu_seconds() < seconds)
			weigh(0);
	}
};
} // namespace shop

int main(int argc, char **argv)
{
	require_arguments(argc, 1, "mangled SECONDS");
	shop::Basket<std::map<std::string, std::string>>().total({}, parse_number(argv[1]));
}
