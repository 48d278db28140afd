// The unit and the label of an axis.
#pragma once

#include "compiler/driver/results.h"

namespace bnm::driver {

// Its numbers in SI units, with NaN where one is missing.
figures::Numbers numbers_of(const Column& column);

// The largest size of any finite element.
double largest_of(const std::vector<const Column*>& columns);

// The first unit that was declared; or else the first that was written, if it suits the numbers; or else the
// SI unit with a prefix that does.
elaborate::Unit choose_unit(const std::vector<const Column*>& columns);
elaborate::Unit reciprocal(const elaborate::Unit& unit);

// What an axis is called after an argument: `sqrt(curve.variance)` gives "sqrt(variance)". Nothing if the
// source is a literal or is long.
std::string name_from_source(std::string_view source);
// "time", "voltage"; nothing for a dimension with no name.
std::string quantity_name(const elaborate::Dimension& dimension);
// "rate (Hz)"
std::string label_with_unit(const std::string& name, const elaborate::Unit& unit);

// Each string, or each number with its unit.
std::vector<std::string> texts_of(const Column& column);

}  // namespace bnm::driver
