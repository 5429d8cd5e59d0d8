// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/message_senders.h>

#include "blocks/adapter/ports.h"

namespace gr::gpudsp {

/// A block without streams that sends messages, and that its subscribers outlast.
class message_block : virtual public gr::block
{
public:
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
};

} // namespace gr::gpudsp
