// Reads the columns or variables that a `data` line names.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace bnm::io {

enum class Element : std::uint8_t { Real, Int, Bool, String };

struct FieldRequest {
  std::string name;
  Element element = Element::Real;
  int rank = 0;
  bool takes_loan = false;  // Whether its numbers are used as they are.
};

// Numbers that stay in the memory of a host such as Python, with none missing.
struct Loan {
  std::shared_ptr<const void> first;
  bool is_real = false;

  // It does not outlast the process.
  void transfer(auto& /*archive*/) {}
};

class DataFile;

struct DataRequest {
  std::filesystem::path path;
  // False for `data W: real[M, N]`: the one field is the file's only array, or else the one of that name.
  bool is_record = false;
  std::vector<FieldRequest> fields;
  DataFile* opened = nullptr;  // Read instead of the path, which then only names it.
};

struct Field {
  std::string label;                // The column or variable as the file spells it; empty if it has no name.
  std::vector<std::int64_t> shape;  // Of the requested rank.
  // Row-major. Real is double; Int and Bool (0 or 1) are int64. A missing cell holds zero or "".
  std::variant<std::vector<double>, std::vector<std::int64_t>, std::vector<std::string>> values;
  std::vector<std::int64_t> missing;  // Row-major positions of the empty, NA and NaN cells, ascending.
  std::string unit;                   // What the file says that the numbers are in, if anything.
  bool is_unit_from_name = false;     // As in `rt (ms)`, where the brackets may also hold something else.
  Loan loan;                          // If there is one, `values` is empty.
};

// The message names the file, the row and column where there is one, and the cause.
struct DataError : std::runtime_error {
  DataError(const std::string& message, std::string next_step)
      : std::runtime_error(message), hint(std::move(next_step)) {}
  std::string hint;
};

// One Field for each requested field, in order. Throws DataError.
std::vector<Field> read_data(const DataRequest& request);

}  // namespace bnm::io
