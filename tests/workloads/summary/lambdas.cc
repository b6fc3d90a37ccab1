// lambdas SECONDS: two unrelated lambdas burn CPU, while a pool of threads waits for a std::mutex.
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <pthread.h>

#include "workload.h"

static std::mutex ledger;

// Rust's library has this name too.
namespace core
{
NOINLINE void post_entry()
{
	std::lock_guard<std::mutex> guard(ledger);

	SPIN(1000);
}
} // namespace core

static NOINLINE void call(const std::function<void()> &work)
{
	work();
}

int main(int argc, char **argv)
{
	std::vector<std::thread> pool;

	require_arguments(argc, 1, "lambdas SECONDS");
	const double seconds = parse_number(argv[1]);
	auto first = [=] { BURN(seconds * 2 / 3); };
	auto second = [=] { BURN(seconds / 3); };

	ledger.lock();
	for (int i = 0; i < 8; i++) {
		pool.emplace_back([i] {
			pthread_setname_np(pthread_self(), ("clerk-" + std::to_string(i)).c_str());
			core::post_entry();
		});
	}
	call(first);
	call(second);
	ledger.unlock();
	for (auto &thread : pool)
		thread.join();
	return 0;
}
