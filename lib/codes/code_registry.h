// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/search_plan.h"

#include <atomic>
#include <map>
#include <mutex>

namespace gr::gpudsp {

/// New contents for places in the list of codes. A code without bits empties its place.
using code_changes = std::map<std::uint32_t, named_code>;

/// Checks the changes that any thread asks of a running search, and keeps them until the engine's
/// own thread takes them.
class code_registry
{
public:
    code_registry(const code_search_config& config, const search_plan& plan, std::string owner);

    /// As in peak_engine.
    void set_criterion(const code_search_config& config);
    void add(named_code code);
    void remove(const std::string& name);
    code_search_config config() const;

    float threshold() const { return d_threshold; }
    bool has_changes() const { return d_changed; }
    code_changes take_changes();

private:
    std::string d_owner;
    std::size_t d_most_codes;
    std::atomic<float> d_threshold;
    std::atomic<bool> d_changed{false};

    mutable std::mutex d_mutex;    ///< For what follows.
    code_search_config d_settings; ///< Without codes.
    std::vector<named_code> d_codes;
    std::map<std::string, std::uint32_t> d_places;
    std::vector<std::uint32_t> d_empty_places;
    code_changes d_changes;
};

} // namespace gr::gpudsp
