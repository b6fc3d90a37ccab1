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
static inline INLINE void step(int Parser::*, void (Writer::*)() const)
{
	WORK();
}
} // namespace shop

template <typename Work> static inline INLINE void apply(Work work)
{
	work();
}

void left()
{
}
void right()
{
}

template <void (*)(), template <typename> class Holder, typename Work, char, bool>
static inline INLINE void choose(Work)
{
	WORK();
}

template <typename> struct Crate;

static NOINLINE void run(int)
{
	struct Local {
		INLINE void step()
		{
			WORK();
		}
	};
	struct {
		Parser parser;
	} is_no_lambda;
	Parser &parser = is_no_lambda.parser;

	parser.step();
	Writer().step();
	Box<int>().step();
	Box<char>().step();
	shop::step(1);
	shop::step("", parser, nullptr);
	shop::step(nullptr, nullptr);
	Local().step();
	{
		auto nested = []() INLINE { WORK(); };

		apply(nested);
		choose<left, Crate, decltype(nested), '<', true>(nested);
		choose<right, Crate, decltype(nested), ',', false>(nested);
	}
	auto outer = []() INLINE { WORK(); };

	apply(outer);
}

int main(int argc, char **argv)
{
	require_arguments(argc, 1, "namesakes SECONDS");
	while (thread_cpu_seconds() < parse_number(argv[1]))
		run(argc);
	return 0;
}
