// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/message_outlet.h>
#include <gnuradio/gpudsp/message_senders.h>

#include "blocks/adapter/ports.h"
#include "core/numbers.h"

#include <atomic>

namespace gr::gpudsp {

/// A `Block` without streams that turns one port's messages into another's. Its subscribers
/// outlast it.
template <class Block>
class message_block : public Block
{
public:
    std::uint64_t dropped() const final { return d_dropped; }

    bool start() override
    {
        sender_starts(*this);
        return true;
    }

    bool stop() override
    {
        sender_stops(*this);
        return true;
    }

protected:
    message_block(const std::string& input, const std::string& output)
        : d_input(pmt::intern(input)), d_outlet(*this, output)
    {
        this->message_port_register_in(d_input);
        this->set_msg_handler(d_input, [this](const pmt::pmt_t& message) { handle(message); });
    }

    void count_dropped(const std::exception& cause)
    {
        if (is_power_of_two(++d_dropped))
            this->d_logger->warn("dropped message {}: {}", d_dropped.load(), cause.what());
    }

    const pmt::pmt_t d_input;
    message_outlet d_outlet;

private:
    virtual void handle(const pmt::pmt_t& message) = 0;

    std::atomic<std::uint64_t> d_dropped{0};
};

} // namespace gr::gpudsp
