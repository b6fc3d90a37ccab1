// Counts the matches of a pattern on standard input. It is here for its debug information:
// std::regex brings tens of kilobytes of deeply inlined templates.
#include <iostream>
#include <map>
#include <regex>

int main(int argc, char **argv)
{
	const std::regex pattern(argc > 1 ? argv[1] : "\\w+");
	std::map<std::string, int> counts;

	for (std::string line; std::getline(std::cin, line);)
		std::for_each(std::sregex_iterator(line.begin(), line.end(), pattern), {},
			      [&](const auto &match) { counts[match.str()]++; });
	for (const auto &[text, count] : counts)
		std::cout << count << ' ' << text << '\n';
}
