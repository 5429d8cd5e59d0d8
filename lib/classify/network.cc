// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/network.h"

#include "classify/features.h"
#include "core/arguments.h"

#include <fstream>

namespace gr::gpudsp::classify {

namespace {

constexpr float most_deviations = 6;
constexpr std::size_t most_bytes = 64 * mebibyte;

class model_reader
{
public:
    model_reader(const std::string& content, std::string source)
        : d_in(content), d_source(std::move(source))
    {
        d_in.imbue(std::locale::classic());
    }

    template <class... Parts>
    void require(bool holds, const Parts&... fault) const
    {
        if (!holds)
            throw std::invalid_argument(text(d_source, ": ", fault...));
    }

    std::string word()
    {
        std::string next;
        d_in >> next;
        return next;
    }

    std::size_t count(const char* keyword, std::int64_t least, std::int64_t most)
    {
        std::int64_t value = 0;
        require(word() == keyword && d_in >> value, "the model is damaged: \"", keyword,
                " N\" is missing");
        require(value >= least && value <= most, "the model's ", keyword, " is ", value,
                ", but must be ", least == most ? text(least) : text("from ", least, " to ", most));
        return value;
    }

    network read_network(std::size_t inputs, std::size_t outputs)
    {
        count("inputs", inputs, inputs);
        network read{numbers(inputs), numbers(inputs), {}};
        for (std::size_t left = count("layers", 1, 8); left > 0; --left) {
            const std::size_t size =
                left == 1 ? count("outputs", outputs, outputs) : count("outputs", 1, 1024);
            read.layers.push_back({numbers(inputs * size), numbers(size)});
            inputs = size;
        }
        return read;
    }

private:
    values numbers(std::size_t count)
    {
        values read(count);
        for (float& value : read)
            require(d_in >> value && std::abs(value) <= 1e6F,
                    "the model is damaged: a number is missing, or is not within 1e6 of 0");
        return read;
    }

    std::istringstream d_in;
    std::string d_source;
};

} // namespace

values network::probabilities(const values& features) const
{
    values x(means.size());
    for (std::size_t i = 0; i < x.size(); ++i)
        x[i] =
            std::clamp((features.at(i) - means[i]) * scales[i], -most_deviations, most_deviations);
    for (const layer& each : layers) {
        values sums = each.biases;
        const bool first = &each == &layers.front();
        for (std::size_t i = 0; i < x.size(); ++i)
            if (first || x[i] > 0)
                for (std::size_t j = 0; j < sums.size(); ++j)
                    sums[j] += x[i] * each.weights[i * sums.size() + j];
        x = std::move(sums);
    }
    const float highest = *std::max_element(x.begin(), x.end());
    x = mapped(x, [&](float sum) { return std::exp(sum - highest); });
    const double total = mean_of(x) * x.size();
    return mapped(x, [&](float odds) { return static_cast<float>(odds / total); });
}

model model::parse(const std::string& content, const std::string& source)
{
    model_reader in(content, source);
    in.require(in.word() == "gpudsp-classifier", "it is not a model of gpudsp train");
    in.count("version", version, version);
    model read;
    read.labels.resize(in.count("labels", 2, 256));
    for (std::string& label : read.labels) {
        label = in.word();
        const auto printable = [](char c) { return c > ' ' && c <= '~'; };
        in.require(!label.empty() && std::all_of(label.begin(), label.end(), printable) &&
                       std::count(read.labels.begin(), read.labels.end(), label) == 1,
                   "the model is damaged: a label is missing, repeated or not ASCII");
    }
    read.ranker = in.read_network(cycles::guess_features, 2);
    read.labeller = in.read_network(feature_count, read.labels.size());
    in.require(in.word() == "end" && in.word().empty(),
               "the model is damaged: it does not close with \"end\"");
    return read;
}

model model::load(const std::string& path)
{
    if (path.empty())
        return parse(built_in_model, "the built-in model");
    std::ifstream file(path, std::ios::binary);
    std::string content, piece(mebibyte, '\0');
    while (content.size() <= most_bytes && file.read(piece.data(), mebibyte).gcount() > 0)
        content.append(piece, 0, file.gcount());
    if (!file.is_open() || file.bad())
        throw std::invalid_argument(path + ": the model cannot be read");
    return parse(content, path);
}

} // namespace gr::gpudsp::classify
