// A file that keeps a C++ compiler busy with templates for a few seconds.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

#ifndef DEPTH
#define DEPTH 8
#endif

template <int N> struct Key {
    int value;
    bool operator<(const Key &other) const
    {
        return value < other.value;
    }
};

template <int N> std::size_t exercise(const std::vector<std::string> &words)
{
    std::map<Key<N>, std::variant<Key<N>, std::string, std::shared_ptr<Key<N>>>> table;
    std::vector<std::tuple<Key<N>, std::string>> rows;
    for (const auto &word : words) {
        table[Key<N>{static_cast<int>(word.size())}] = word;
        rows.emplace_back(Key<N>{N}, word);
    }
    std::sort(rows.begin(), rows.end());
    if constexpr (N > 0)
        return table.size() + rows.size() + exercise<N - 1>(words);
    return table.size();
}

std::size_t run(const std::vector<std::string> &words)
{
    return exercise<DEPTH>(words) + std::regex_match(words.at(0), std::regex("(a|b)*c[0-9]+"));
}
