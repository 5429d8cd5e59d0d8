// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/gpudsp/engine/locator.h>

namespace gr::gpudsp {

/// Turns messages on `detections`, each with the name of its `station`, into messages on
/// `positions`. A malformed or late message is dropped and counted. What is still waiting comes
/// out when all senders have ended, or on the message `drain`, a symbol.
class tag_locator : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<tag_locator>;

    static sptr make(const locator_config& config);

    virtual std::uint64_t dropped() const = 0;
};

} // namespace gr::gpudsp
