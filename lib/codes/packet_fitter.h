// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/fit_job.h"
#include "codes/search_plan.h"

namespace gr::gpudsp {

/// Coherent refinement: measures packets again on the back end, from the samples and their complex
/// replicas. It sets the `fit` of each peak, unless the demodulator's estimate is the better one.
///
/// Samples that are not held count as 0, and so do those further than a bit or two from a packet.
class packet_fitter
{
public:
    /// It knows the codes that `config` holds now.
    packet_fitter(device& on, const code_search_config& config, const search_plan& plan);

    /// Gets to know the codes at these places.
    void learn(const std::vector<named_code>& codes, const std::vector<std::uint32_t>& places);

    /// Whether it can time a packet that the demodulator has not found.
    bool can_time_alone() const { return d_plan.lobe >= fit_plan::narrowest_lobe; }

    /// Queues the fit of a search's result. It and the samples lie in the back end's memory.
    void refit(void* result, const stream_view& samples, const dc_view& dc);

    /// The same, but a GPU fits beside the searches that follow. Only the download stream may read
    /// the fits, and the samples must stay until it has. Wait for the back end before a refit().
    void refit_before_download(void* result, const stream_view& samples);

    /// A look for a packet of `bits` bits that noise passes with this chance. It may reach less far
    /// than the `reach` samples that are asked.
    faint_look look_for(const transmitter_prior& prior, std::size_t bits, std::int64_t reach,
                        double chance) const;

    /// Fits peaks in host memory, with one look for each. This waits for the back end.
    void look(std::vector<code_peak>& peaks, const std::vector<faint_look>& looks,
              const stream_view& samples, const dc_view& dc);

private:
    fit_job job_for(void* result, const stream_view& samples, const dc_view& dc,
                    const faint_look* looks = nullptr) const;

    device& d_device;
    fsk_signal d_signal;
    buffer<float> d_corner;
    fit_plan d_plan;
    std::unique_ptr<fit_kernels> d_kernels;

    struct code_room {
        std::shared_ptr<buffer<std::int16_t>> balances; ///< Shared by codes that came together.
        buffer<kernel_complex> recorded;
    };
    std::vector<code_room> d_rooms;
    std::vector<fit_code> d_codes;
    buffer<fit_code> d_stored_codes;

    buffer<char> d_result;
    buffer<faint_look> d_looks;
};

} // namespace gr::gpudsp
