// SPDX-License-Identifier: GPL-3.0-or-later
// What the bindings of the blocks that search for codes share.
#pragma once

#include "blocks.h"
#include "codes.h"

namespace gr::gpudsp::bindings {

inline const std::string codes_doc = R"(
    codes: Maps names to sequences of 0 and 1, each 8 to 32768 bits long. See read_codes
        and cut_template.)";

inline const std::string signal_doc = R"(
    sample_rate: Hz, until an rx_rate tag says otherwise.
    bit_rate: Hz. A bit lasts 2 to 3000 samples, whole or not.
    deviation: Hz from the carrier up to the tone of a 1, and down to that of a 0. None for PSK.
    modulation: fsk, psk (a 1 and a 0 in opposite phases) or dpsk (a 1 reverses the phase).
    bt: The bandwidth-time product of GFSK's Gaussian filter.)";

inline const std::string offset_doc = R"(
    offset: Hz from the centre of the stream to the carrier.)";

inline const std::string carriers_doc = R"( Give a sequence for several.
    max_offset: Hz by which a carrier may miss its offset.
    refine: plain, or coherent to time each packet against its complex replica.)";

inline const std::string criterion_doc = R"(
    false_alarm_rate: Detections of a code that is not there, per code and second.
    threshold: A correlation coefficient up to 1, in place of the rate, for short sync words.
    longest_code: Bits of the longest code to be added later, if `codes` has none as long.)";

template <class Block>
stream_block_class<Block> search_block_class(py::module_& module, const char* name,
                                             const std::string& doc)
{
    return stream_block_class<Block>(module, name, doc.c_str())
        .def(
            "set_false_alarm_rate",
            [](Block& self, double rate) { self.set_false_alarm_rate(rate); }, "rate"_a,
            "Changes the rate without a break, if the block was made with no threshold.")
        .def(
            "set_threshold", [](Block& self, double threshold) { self.set_threshold(threshold); },
            "threshold"_a, "Changes the threshold without a break, if the block was made with one.")
        .def(
            "remove_code", [](Block& self, const std::string& code) { self.remove_code(code); },
            "name"_a, py::call_guard<py::gil_scoped_release>(),
            "Stops searching for a code, without a break for the others.")
        .def(
            "code_names", [](const Block& self) { return self.code_names(); },
            py::call_guard<py::gil_scoped_release>())
        .def(
            "commands_ignored", [](const Block& self) { return self.commands_ignored(); },
            "Messages on `command` that were malformed or refused.")
        .def(
            "add_code",
            [name](Block& self, const std::string& code, const py::object& bits) {
                named_code added = to_code(code, bits, name);
                const py::gil_scoped_release released;
                self.add_code(std::move(added));
            },
            "name"_a, "bits"_a, "Searches for one more code, without a break for the others.");
}

} // namespace gr::gpudsp::bindings
