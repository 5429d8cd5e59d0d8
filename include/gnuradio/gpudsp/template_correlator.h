// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/templates.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// Samples in; a dictionary on the message port `peaks` wherever a template fits, in order of time.
class template_correlator : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<template_correlator>;

    static sptr make(const template_config& config, const block_options& options = {});

    /// Any thread may call these while the search goes on. The last call's criterion holds.
    virtual void set_false_alarm_rate(double rate) = 0;
    virtual void set_threshold(double threshold) = 0;
};

} // namespace gr::gpudsp
