// SPDX-License-Identifier: GPL-3.0-or-later
// The standard algorithms, and a few that C++17 lacks.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

namespace gr::gpudsp {

/// As in C++20.
template <class Container, class Predicate>
void erase_if(Container& values, Predicate unwanted)
{
    values.erase(std::remove_if(values.begin(), values.end(), unwanted), values.end());
}

/// The same for the entries of a map or a multimap from `first` up to `last`.
template <class Map, class Iterator, class Predicate>
void erase_if(Map& entries, Iterator first, Iterator last, Predicate unwanted)
{
    while (first != last)
        first = unwanted(*first) ? entries.erase(first) : std::next(first);
}

template <template <class...> class Map, class Key, class T, class Less, class Allocator,
          class Predicate>
void erase_if(Map<Key, T, Less, Allocator>& entries, Predicate unwanted)
{
    erase_if(entries, entries.begin(), entries.end(), unwanted);
}

/// Orders structs by one member, for sorting or for std::max_element.
template <class Member>
auto ascending(Member member)
{
    return [member](const auto& a, const auto& b) { return a.*member < b.*member; };
}

template <class Member>
auto descending(Member member)
{
    return [member](const auto& a, const auto& b) { return a.*member > b.*member; };
}

/// The index of the first of the largest values.
template <class T>
std::size_t argmax(const std::vector<T>& values)
{
    return std::max_element(values.begin(), values.end()) - values.begin();
}

/// The value that sorting would put at `index`.
template <class Values, class Less = std::less<>>
auto nth_smallest(Values values, std::size_t index, Less less = {})
{
    std::nth_element(values.begin(), values.begin() + index, values.end(), less);
    return values[index];
}

/// Of an even number of values, the higher of the middle two.
template <class Values, class Less = std::less<>>
auto median(const Values& values, Less less = {})
{
    return nth_smallest(values, values.size() / 2, less);
}

/// values[index], after lengthening the vector if it is too short.
template <class T>
T& at_growing(std::vector<T>& values, std::size_t index)
{
    values.resize(std::max(values.size(), index + 1));
    return values[index];
}

} // namespace gr::gpudsp
