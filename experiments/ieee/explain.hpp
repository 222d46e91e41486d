// Formats and single numbers, explained from the formats' parameters. No device takes part.
#pragma once

#include "experiments/settings.hpp"

namespace ulplab::ieee {

// A row for the settings' format, or for each.
Record describe_formats(const Settings& settings);

// `text` is a decimal or a hex float.
Record show_value(const std::string& text, bool saturate, const Settings& settings);

// `text` is a whole number in hex, binary or decimal. The format is f32 unless the settings have one.
Record show_bits(const std::string& text, const Settings& settings);

}  // namespace ulplab::ieee
