// namesakes SECONDS: spins equally in inlined functions that only their scopes or types tell apart.
#include "../workload.h"

#define INLINE __attribute__((always_inline))
#define WORK() SPIN(SPINS_PER_CLOCK_READ / 8)

typedef const char *text;

namespace
{
struct Parser {
	INLINE void step()
	{
		WORK();
	}
};

struct Writer {
	inline INLINE void step() const;
};

void Writer::step() const
{
	WORK();
}

template <typename T> struct Box {
	INLINE void step()
	{
		WORK();
	}
};
} // namespace

namespace shop
{
static inline INLINE void step(unsigned long)
{
	WORK();
}
static inline INLINE void step(text, Parser &, void (*)(int))
{
	WORK();
}
} // namespace shop

template <typename Work> static inline INLINE void apply(Work work)
{
	work();
}

static NOINLINE void run(int)
{
	struct Local {
		INLINE void step()
		{
			WORK();
		}
	};
	Parser parser;

	parser.step();
	Writer().step();
	Box<int>().step();
	Box<char>().step();
	shop::step(1);
	shop::step("", parser, nullptr);
	Local().step();
	apply([]() INLINE { WORK(); });
	apply([]() INLINE { WORK(); });
}

int main(int argc, char **argv)
{
	require_arguments(argc, 1, "namesakes SECONDS");
	while (thread_cpu_seconds() < parse_number(argv[1]))
		run(argc);
	return 0;
}
