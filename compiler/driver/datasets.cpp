// Names the axes of a report's arrays.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "compiler/driver/results.h"

namespace bnm::driver {
namespace {

using Path = std::span<const std::string>;
using Shape = std::vector<std::int64_t>;

std::size_t product(std::span<const std::int64_t> sizes) {
  return std::reduce(sizes.begin(), sizes.end(), std::size_t{1}, std::multiplies{});
}

std::string joined(Path path) { return fmt::to_string(fmt::join(path, ".")); }
Path owner_of(Path path) { return path.first(path.empty() ? 0 : path.size() - 1); }

bool starts_with(Path path, Path start) {
  return path.size() >= start.size() && std::ranges::equal(path.first(start.size()), start);
}

// A column whose values label an axis of its neighbours.
struct Key {
  const Column* column;
  std::size_t axis;
  std::size_t stride;
  bool is_coordinate;  // Whether it varies along that axis alone.

  [[nodiscard]] std::string axis_name() const {
    return joined(column->layout.path) + (is_coordinate ? "" : "_index");
  }
};

Key make_key(const Column& column, std::size_t axis) {
  Key key{&column, axis, product(std::span(column.shape).subspan(axis + 1)), !column.bits.empty()};
  for (std::size_t k = 0; k < column.bits.size() && key.is_coordinate; ++k)
    key.is_coordinate = column.bits[k] == column.bits[k / key.stride % column.shape[axis] * key.stride];
  return key;
}

// The number of chains, if these are the draws of whole chains of one length, in order. Otherwise 0.
std::int64_t count_chains(const Column& chain) {
  if (chain.bits.empty() || chain.bits.back() < 0) return 0;
  const std::int64_t chains = chain.bits.back() + 1;
  const std::int64_t draws = std::ssize(chain.bits) / chains;
  if (draws * chains != std::ssize(chain.bits)) return 0;
  for (std::int64_t k = 0; k < std::ssize(chain.bits); ++k) {
    if (chain.bits[k] != k / draws) return 0;
  }
  return chains;
}

class Describer {
 public:
  explicit Describer(const Report& report) : report_(report) {
    for (const Column& note : report.notes) {
      if (note.layout.path[0] != "_binder") continue;
      const Column* binder = find(report.columns, Path(note.layout.path).subspan(1));
      if (binder != nullptr && note.bits[0] < std::ssize(binder->shape))
        keys_.push_back(make_key(*binder, note.bits[0]));
    }
    const Column* times = find(report.columns, std::vector<std::string>{"t"});
    if (keys_.empty() && times != nullptr && times->shape.size() == 1 && !is_spikes(*times) &&
        times->layout.unit.dimension == elaborate::find_unit("s")->dimension) {
      keys_.push_back(make_key(*times, 0));
    }
  }

  [[nodiscard]] Dataset reported() const {
    Dataset dataset;
    for (const Column& column : report_.columns) {
      const Path path = column.layout.path;
      Variable variable{path.empty() ? plain_name(report_.name) : joined(path), &column, column.shape};
      const auto key = std::ranges::find(keys_, &column, &Key::column);
      if (key != keys_.end() && key->is_coordinate) {
        variable.shape = {column.shape[key->axis]};
        variable.axes = {variable.name};
        variable.stride = key->stride;
      } else {
        name_by_keys(variable);
        if (variable.axes.empty()) split_chains(variable);
        if (is_spikes(column) && column.shape.size() == 1)
          variable.axes = {owner_of(path).empty() ? "spike" : joined(owner_of(path)) + "_spike"};
        number_axes(variable, shares_axes(column) ? name_of_owner(path) : variable.name);
      }
      dataset.variables.push_back(std::move(variable));
    }
    if (dataset.variables.size() == 1) add_coordinates(dataset.variables);
    return dataset;
  }

  [[nodiscard]] Dataset drawn(const std::string& group) const {
    Dataset dataset{group};
    for (const Column& note : report_.notes) {
      if (note.layout.path[0] != "_" + group || note.shape.empty()) continue;
      Variable variable{joined(Path(note.layout.path).subspan(1)), &note, note.shape};
      if (group == "sample_stats") variable.name = arviz_name(variable.name);
      split_chains(variable);
      if (variable.axes.empty()) variable.axes = {"point"};
      number_axes(variable, variable.name);
      dataset.variables.push_back(std::move(variable));
    }
    return dataset;
  }

 private:
  static const Column* find(const std::vector<Column>& columns, Path path) {
    const auto found = std::ranges::find_if(
        columns, [&](const Column& column) { return std::ranges::equal(column.layout.path, path); });
    return found == columns.end() ? nullptr : &*found;
  }

  static std::string arviz_name(const std::string& statistic) {
    static const std::map<std::string, std::string> kNames{{"accept", "acceptance_rate"},
                                                           {"divergent", "diverging"},
                                                           {"depth", "tree_depth"},
                                                           {"steps", "n_steps"}};
    return kNames.contains(statistic) ? kNames.at(statistic) : statistic;
  }

  static void number_axes(Variable& variable, const std::string& stem) {
    for (int k = 0; variable.axes.size() < variable.shape.size(); ++k)
      variable.axes.push_back(fmt::format("{}_dim_{}", stem, k));
  }

  [[nodiscard]] std::string name_of_owner(Path path) const {
    return owner_of(path).empty() ? plain_name(report_.name) : joined(owner_of(path));
  }

  [[nodiscard]] std::vector<const Column*> record_of(const Column& column) const {
    std::vector<const Column*> fields;
    for (const Column& other : report_.columns) {
      if (std::ranges::equal(owner_of(other.layout.path), owner_of(column.layout.path)))
        fields.push_back(&other);
    }
    return fields;
  }

  [[nodiscard]] bool is_spikes(const Column& column) const {
    const std::vector<const Column*> fields = record_of(column);
    return fields.size() > 1 && fields[0]->layout.path.back() == "t" &&
           fields[1]->layout.path.back() == "i" && column.shape == fields[0]->shape &&
           column.shape == fields[1]->shape;
  }

  // The fields of a record share their axes if two or more have the shape of the first such.
  [[nodiscard]] bool shares_axes(const Column& column) const {
    const std::vector<const Column*> fields = record_of(column);
    const auto shared = std::ranges::find_if(fields, [&](const Column* field) {
      return !field->shape.empty() && std::ranges::count(fields, field->shape, &Column::shape) > 1;
    });
    return shared != fields.end() && (*shared)->shape == column.shape;
  }

  void name_by_keys(Variable& variable) const {
    const Path path = variable.column->layout.path;
    // These fields of a simulation have no axis of time, and the spikes of a sweep are joined end to end.
    const bool is_timeless =
        std::ranges::count(path, "last") > 0 || (path.size() > 1 && path.back() == "count");
    for (const Key& key : keys_) {
      const std::size_t axis = variable.axes.size();
      if (key.axis != axis || axis == variable.shape.size() ||
          key.column->shape[axis] != variable.shape[axis])
        continue;
      if (is_spikes(*variable.column) &&
          !std::ranges::equal(owner_of(path), owner_of(key.column->layout.path)))
        continue;
      if (is_timeless && key.column->layout.path.back() == "t") continue;
      if (starts_with(path, owner_of(key.column->layout.path))) variable.axes.push_back(key.axis_name());
    }
  }

  // Those of a lone field of a sweep. A binder that is reported itself needs none.
  void add_coordinates(std::vector<Variable>& variables) const {
    for (const Column& note : report_.notes) {
      if (note.layout.path[0] != "_coordinate") continue;
      const std::size_t axis = variables.size() - 1;
      const std::string& name = note.layout.path[1];
      if (axis >= std::min(note.shape.size(), variables[0].shape.size()) ||
          note.shape[axis] != variables[0].shape[axis] ||
          std::ranges::count(variables, name, &Variable::name) > 0)
        return;
      const Key key = make_key(note, axis);
      if (!key.is_coordinate) return;
      variables[0].axes[axis] = name;
      variables.push_back({name, &note, {note.shape[axis]}, {name}, key.stride});
    }
  }

  void split_chains(Variable& variable) const {
    std::vector<std::string> path = variable.column->layout.path;
    path.insert(path.begin(), "_chain");
    const Column* chain = find(report_.notes, path);
    const std::int64_t chains = chain != nullptr ? count_chains(*chain) : 0;
    if (chains == 0) return;
    variable.shape[0] /= chains;
    variable.shape.insert(variable.shape.begin(), chains);
    variable.axes = {"chain", "draw"};
  }

  const Report& report_;
  std::vector<Key> keys_;
};

// Two fits in one record may differ in their draws, and an axis has one size: a second size gets its own
// name.
void separate_axes(Dataset& dataset) {
  std::map<std::string, std::int64_t> sizes;
  for (Variable& variable : dataset.variables) {
    for (std::size_t k = 0; k < variable.axes.size(); ++k) {
      while (sizes.try_emplace(variable.axes[k], variable.shape[k]).first->second != variable.shape[k])
        variable.axes[k] += '_';
    }
  }
}

}  // namespace

std::size_t Variable::size() const { return product(shape); }

std::string plain_name(std::string_view report) {
  constexpr int kLongest = 60;
  std::string name;
  bool after_gap = false;
  for (const unsigned char byte : characters(report, 0, kLongest)) {
    const bool is_kept =
        byte >= 0x80 || std::isalnum(byte) != 0 || byte == '_' || (byte == '.' && !name.empty());
    if (is_kept && after_gap && !name.empty()) name += '_';
    if (is_kept) name += static_cast<char>(byte);
    after_gap = !is_kept;
  }
  return name.empty() ? "value" : name;
}

std::vector<Dataset> describe(const Report& report) {
  const Describer describer(report);
  std::vector<Dataset> datasets{describer.reported()};
  for (const char* group : {"posterior", "sample_stats", "points"}) {
    if (Dataset dataset = describer.drawn(group); !dataset.variables.empty())
      datasets.push_back(std::move(dataset));
  }
  for (Dataset& dataset : datasets) separate_axes(dataset);
  return datasets;
}

}  // namespace bnm::driver
