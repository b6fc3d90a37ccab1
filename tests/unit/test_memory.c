#include <pthread.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/memory.h"
#include "unit.h"

static int messages[2];

static void *run_out(void *unused __attribute__((unused)))
{
	out_of_memory();
}

/* Gives a second thread the time to run out too, and only then connects stderr. */
static void slow_rescue(void)
{
	pthread_t second;

	pthread_create(&second, NULL, run_out, NULL);
	usleep(100000);
	dup2(messages[1], STDERR_FILENO);
}

TEST(two_threads_that_run_out_say_so_once_and_after_the_rescue)
{
	AUTO_BYTES byte_vec said = { 0 };
	int status;
	pid_t child;

	assert_int_equal(pipe(messages), 0);
	child = fork();
	if (!child) {
		before_out_of_memory(slow_rescue);
		out_of_memory();
	}
	close(messages[1]);
	assert_true(read_all(messages[0], &said, MIB));
	vec_push(&said, 0);
	assert_string_equal((const char *)said.items,
			    "profile: out of memory; free some, or record less at a time\n");
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, W_EXITCODE(EXIT_FAILURE, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_threads_that_run_out_say_so_once_and_after_the_rescue),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
