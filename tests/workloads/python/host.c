/* host ARG...: a program of its own that has Python in it, and runs it as python3 would. */
#include "../workload.h"

int Py_BytesMain(int argc, char **argv);

static NOINLINE int run_plugin(int argc, char **argv)
{
	return Py_BytesMain(argc, argv);
}

int main(int argc, char **argv)
{
	return run_plugin(argc, argv);
}
