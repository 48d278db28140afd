// Reads JSON: an object of nested arrays, an array of row objects, or a bare array.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "runtime/io/cell_text.h"
#include "runtime/io/data_file.h"

namespace bnm::io {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kDeepestNesting = 32;

void check_depth(std::size_t depth) {
  if (depth <= kDeepestNesting) return;
  throw DataError(fmt::format("the data are nested more than {} levels deep", kDeepestNesting),
                  "save them as named arrays");
}

Json parse(const std::filesystem::path& path) {
  try {
    return Json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);  // The library's code for the error.
    throw DataError(
        fmt::format("not valid JSON: {}", cause.substr(0, cause.find("; last read"))),
        "check that the file is whole and in UTF-8; JSON writes a missing value as null, not NaN");
  }
}

// Doubles where they keep every value exact, and otherwise text.
Values to_values(const std::vector<const Json*>& leaves) {
  const auto map = [&](auto convert) {
    std::vector<decltype(convert(Json()))> values;
    values.reserve(leaves.size());
    for (const Json* leaf : leaves) values.push_back(convert(*leaf));
    return values;
  };
  const auto fits_double = [](const Json* leaf) {
    return leaf->is_null() || leaf->is_number_float() ||
           (leaf->is_number() && std::abs(leaf->get<double>()) < 0x1p53);
  };
  if (std::ranges::all_of(leaves, fits_double)) {
    return map([](const Json& leaf) { return leaf.is_null() ? std::nan("") : leaf.get<double>(); });
  }
  return map([](const Json& leaf) {
    return leaf.is_string() ? leaf.get<std::string>() : leaf.is_null() ? std::string() : leaf.dump();
  });
}

// Flattens the nodes one level at a time. `shape` is that of the array which they form.
RawArray flatten(std::vector<const Json*> nodes, Shape shape, const std::string& subject) {
  const auto describe = [&](std::int64_t position) {
    if (shape.empty()) return subject;
    return fmt::format("row {} of {}", position / (std::ssize(nodes) / shape[0]) + 1, subject);
  };
  while (!nodes.empty()) {
    const Json& first = *nodes[0];
    std::vector<const Json*> children;
    for (std::int64_t i = 0; i < std::ssize(nodes); ++i) {
      const Json& node = *nodes[i];
      if (node.is_object()) {
        throw DataError(describe(i) + " is an object, not a value", "save it as an array of numbers or text");
      }
      if (node.is_array() != first.is_array() || (node.is_array() && node.size() != first.size())) {
        throw DataError(describe(i) + " is ragged: it differs in length from what comes first",
                        "give all rows the same length, with null where a value is missing");
      }
      if (!node.is_array()) continue;
      for (const Json& child : node) children.push_back(&child);
    }
    if (!first.is_array()) break;
    shape.push_back(std::ssize(first));
    check_depth(shape.size());
    nodes = std::move(children);
  }
  return {.shape = std::move(shape), .values = to_values(nodes)};
}

class JsonFile final : public DataFile {
 public:
  explicit JsonFile(const std::filesystem::path& path) : root_(parse(path)) {
    if (has_members(root_)) add_members(root_, "", 0);
  }

  RawArray read(std::size_t index) override {
    const auto& [node, column] = variables_[index];
    const std::string subject = quote(names_[index]);
    if (!column) return flatten({node}, {}, subject);
    std::vector<const Json*> cells;
    for (const Json& row : *node) {
      if (!row.is_object()) {
        throw DataError(
            fmt::format("row {} of {} is not an object, as the first is", cells.size() + 1, subject),
            "write every row as an object, with null where a value is missing");
      }
      const auto cell = row.find(*column);
      cells.push_back(cell == row.end() ? &absent_ : &*cell);
    }
    return flatten(std::move(cells), {std::ssize(*node)}, subject);
  }

  std::optional<RawArray> read_unnamed(const FieldRequest& /*field*/) override {
    if (has_members(root_)) return std::nullopt;
    return flatten({&root_}, {}, "the data");
  }

 private:
  struct Variable {
    const Json* node;
    std::optional<std::string> column;  // Where the node is an array of row objects.
  };

  static bool has_members(const Json& node) {
    return node.is_object() || (node.is_array() && !node.empty() && node[0].is_object());
  }

  void add_members(const Json& node, const std::string& prefix, std::size_t depth) {
    check_depth(depth);
    if (node.is_array()) {
      std::set<std::string_view> seen;
      for (const Json& row : node) {
        for (auto cell = row.begin(); row.is_object() && cell != row.end(); ++cell) {
          if (seen.insert(cell.key()).second) add(prefix + cell.key(), {&node, cell.key()});
        }
      }
      return;
    }
    for (const auto& [key, member] : node.items()) {
      if (has_members(member)) {
        add_members(member, prefix + key + ".", depth + 1);
      } else {
        add(prefix + key, {&member, std::nullopt});
      }
    }
  }

  void add(std::string name, Variable variable) {
    names_.push_back(std::move(name));
    variables_.push_back(std::move(variable));
  }

  const Json root_;
  const Json absent_;
  std::vector<Variable> variables_;
};

}  // namespace

void bnm_open_data_file(const DataRequest& request, std::unique_ptr<DataFile>& file) {
  file = std::make_unique<JsonFile>(request.path);
}

}  // namespace bnm::io
