// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/message_outlet.h>
#include <gnuradio/gpudsp/message_senders.h>

#include "blocks/adapter/stream_adapter.h"

namespace gr::gpudsp {

/// A block whose results leave as messages on one port.
template <class Engine>
class message_adapter : public stream_adapter
{
public:
    bool start() override
    {
        sender_starts(*this);
        return stream_adapter::start();
    }

    bool stop() override
    {
        sender_stops(*this);
        return stream_adapter::stop();
    }

protected:
    message_adapter(const block_options& given, double sample_rate, sample_format format,
                    const std::string& port)
        : stream_adapter(given, sample_rate, format), d_outlet(*this, port)
    {
    }

    /// Gives the block its engine, and with it its inputs. Later engines have the same inputs.
    void adopt(std::unique_ptr<Engine> engine)
    {
        if (!d_engine)
            declare_inputs(engine->info());
        d_engine = std::move(engine);
    }

    Engine& job() const final { return *d_engine; }

    void publish(const pmt::pmt_t& message) { d_outlet.publish(message); }
    void stream_ends() override { d_outlet.flush(); }

private:
    /// Publishes every finished result.
    virtual void publish_results() = 0;

    int deliver(int, gr_vector_void_star&) final
    {
        publish_results();
        return 0;
    }

    message_outlet d_outlet;
    std::unique_ptr<Engine> d_engine;
};

} // namespace gr::gpudsp
