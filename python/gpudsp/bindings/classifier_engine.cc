// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/classifier.h>

#include "classify/features.h"
#include "classify/simulator.h"
#include "classify/training.h"
#include "engines.h"

#include <pybind11/complex.h>

namespace gr::gpudsp::bindings {

namespace {

py::list run_classifier(classifier_engine& job, const py::args& inputs)
{
    std::vector<classified_signal> signals;
    run_stream(job, view_of(job, inputs), [&](const signal_batch& batch) {
        signals.insert(signals.end(), batch.signals.begin(), batch.signals.end());
    });
    py::list reports;
    for (const classified_signal& signal : signals) {
        py::dict fields;
        visit_signal(signal, 0, [&](const char* name, const auto& value) { fields[name] = value; });
        reports.append(fields);
    }
    return reports;
}

py::tuple simulate_examples(std::uint64_t first, std::size_t count,
                            const std::optional<std::string>& model, int threads)
{
    classify::examples made;
    {
        const py::gil_scoped_release released;
        const auto parsed = model ? classify::model::parse(*model, "gpudsp") : classify::model{};
        made = classify::simulate_examples(first, count, model ? &parsed.ranker : nullptr, threads);
    }
    const std::size_t width = model ? classify::feature_count : classify::cycles::guess_features;
    if (made.features.size() != made.answers.size() * width)
        throw std::logic_error("gpudsp: the features are not as many as the model's format says");
    return py::make_tuple(py::array_t<float>({made.answers.size(), width}, made.features.data()),
                          py::array_t<int>(made.answers.size(), made.answers.data()));
}

/// Measures signals whose places are known.
class known_signals
{
public:
    known_signals(const std::string& model, bool real_input)
        : d_model(classify::model::parse(model, "gpudsp")),
          d_finder(classifier_config().fft_size, 0, real_input, {"cpu"})
    {
    }

    std::optional<classify::values>
    features(const py::array_t<cfloat, py::array::c_style | py::array::forcecast>& x,
             std::size_t begin, std::size_t end, double low, double high)
    {
        const auto found = classify::find_known(d_finder, {x.data(), x.data() + x.size()},
                                                {begin, end}, {low, high});
        if (!found)
            return {};
        return classify::measure(*found, d_model.ranker).features;
    }

private:
    classify::model d_model;
    classify::finder d_finder;
};

} // namespace

void bind_classifier_engine(py::module_& module)
{
    py::class_<classifier_engine>(module, "Classifier")
        .def(py::init([](double sample_rate, const std::string& model, std::int64_t fft_size,
                         std::int64_t segment, const std::string& format,
                         const std::string& backend, int threads) {
                 const py::gil_scoped_release released;
                 return make_classifier(
                     {sample_rate, parse_sample_format(format), model, fft_size, segment},
                     {backend, threads});
             }),
             "sample_rate"_a, "model"_a, "fft_size"_a, "segment"_a, "format"_a = "cf32",
             "backend"_a = "auto", "threads"_a = 1)
        .def("run", &run_classifier, "The signals in a whole stream, as dictionaries.");

    py::module_ training = module.def_submodule("training", "What training needs of the engine.");
    training.attr("labels") = classify::simulated_labels;
    training.attr("feature_count") = classify::feature_count;
    training.attr("version") = classify::model::version;
    training.def("simulate_examples", &simulate_examples, "first"_a, "count"_a, "model"_a,
                 "threads"_a,
                 "Features and answers: of signals with a model's text, of rates with None.");
    py::class_<known_signals>(training, "KnownSignals")
        .def(py::init<const std::string&, bool>(), "model"_a, "real_input"_a)
        .def("features", &known_signals::features,
             "Those of the signal at these samples and cycles a sample, or None.");
}

} // namespace gr::gpudsp::bindings
