// The values of one HDF5 dataset.
#pragma once

#include <highfive/H5File.hpp>

#include "runtime/io/raw_array.h"

namespace bnm::io {

// The fields of a compound dataset, and nothing for any other.
std::vector<std::string> members_of(const HighFive::DataSet& dataset);

// `member` is empty unless the dataset is compound. Throws DataError if it holds neither numbers nor text.
RawArray read_dataset(const HighFive::DataSet& dataset, const std::string& member);

}  // namespace bnm::io
