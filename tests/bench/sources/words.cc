// Formats, counts, sorts and throws words, in two threads, until it is killed.
#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

static void rank_words()
{
	std::stringstream text;
	std::map<std::string, int> counts;

	for (int i = 0; i < 20000; i++)
		text << 'w' << i * 7919 % 5003 << ' ';
	for (std::string word; text >> word;)
		counts[word]++;

	std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
	std::stable_sort(ranked.begin(), ranked.end(),
			 [](const auto &a, const auto &b) { return a.second > b.second; });
	for (size_t i = 0; i < ranked.size(); i += 10) {
		try {
			throw std::runtime_error(ranked[i].first);
		} catch (const std::exception &error) {
			counts.erase(error.what());
		}
	}
}

static void work()
{
	for (;;)
		rank_words();
}

int main()
{
	std::thread second(work);

	work();
}
