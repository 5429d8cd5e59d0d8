// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/adapter/peak_messages.h"

#include "blocks/adapter/field_reader.h"
#include "blocks/adapter/field_writer.h"

namespace gr::gpudsp {

namespace {

/// The one list of a peak message's fields, for writing and for reading.
template <class Dated, class Visitor>
void visit_peak(Dated& dated, Visitor&& visit)
{
    visit("code", dated.code);
    visit("lag", dated.peak.lag);
    visit("time_seconds", dated.time.seconds);
    visit("time_fraction", dated.time.fraction);
    visit("sample_rate", dated.sample_rate);
    visit("polarity", dated.peak.polarity);
    visit("rd_before", dated.peak.rd_before);
    visit("rd", dated.peak.rd);
    visit("rd_after", dated.peak.rd_after);
    visit("rr", dated.peak.rr);
    visit("dd", dated.peak.dd);
    visit("ru", dated.peak.ru);
    visit("slope_variance", dated.peak.slope_variance);
    visit("significance", dated.peak.significance);
}

} // namespace

pmt::pmt_t peak_message(const dated_peak& dated)
{
    field_writer writer;
    visit_peak(dated, writer);
    return writer.message;
}

dated_peak read_peak_message(const pmt::pmt_t& message)
{
    if (!pmt::is_dict(message))
        throw std::invalid_argument("it is not a dictionary");
    dated_peak dated{};
    visit_peak(dated, field_reader{message});
    const code_peak& peak = dated.peak;
    const double rise = peak.polarity * (peak.rd - peak.rd_before);
    const double fall = peak.polarity * (peak.rd - peak.rd_after);
    if (!(std::abs(peak.polarity) == 1 && rise >= 0 && fall >= 0 && rise + fall > 0 &&
          peak.rr > 0 && peak.dd > 0 && peak.slope_variance >= 0))
        throw std::invalid_argument("its sums are not those of a peak");
    return dated;
}

pmt::pmt_t detection_writer::operator()(const dated_peak& dated)
{
    if (dated.sample_rate != d_signal.sample_rate) {
        fsk_signal changed = d_signal;
        changed.sample_rate = dated.sample_rate;
        d_estimator = arrival_estimator(changed);
        d_signal = changed;
    }
    field_writer writer;
    visit_detection(dated, d_estimator, writer);
    return writer.message;
}

} // namespace gr::gpudsp
