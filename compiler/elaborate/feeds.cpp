#include "compiler/elaborate/feeds.h"

#include <sys/stat.h>

#include <cmath>
#include <ctime>

#include "compiler/elaborate/data.h"
#include "compiler/support/hash.h"
#include "runtime/io/cell_text.h"

namespace bnm::elaborate {
namespace {

template <class Map>
const Map::mapped_type* find_in(const Map& map, const std::string& name) {
  const auto found = map.find(name);
  return found != map.end() ? &found->second : nullptr;
}

bool feed_params(Program& program, const Feeds& feeds, const Given& given) {
  for (const auto& [name, numbers] : given.params) {
    const bool is_read = std::ranges::count(feeds.params, name, &ParamFeed::name) > 0;
    if (!is_read && !feeds.first.params.contains(name)) return false;
  }
  for (const ParamFeed& param : feeds.params) {
    const Numbers* now = find_in(given.params, param.name);
    if (!param.slot) {
      const Numbers* first = find_in(feeds.first.params, param.name);
      if (now != nullptr && first != nullptr ? *now != *first : now != first) return false;
    } else if (now != nullptr && param.takes(*now)) {
      program.inputs[*param.slot] = now->in_si();
    } else if (now == nullptr && param.usual) {
      program.inputs[*param.slot] = *param.usual;
    } else {
      return false;
    }
  }
  return true;
}

bool feed_field(Program& program, FieldFeed& to, io::Field field, const std::filesystem::path& path) {
  if (to.has_missing == field.missing.empty() || field.unit != to.stated_unit) return false;
  for (std::size_t k = 0; k < to.axes.size(); ++k) {
    const FieldFeed::Axis& axis = to.axes[k];
    if (!axis.slot && field.shape[k] != to.shape[k]) return false;
    if (axis.slot && axis.sets_slot) program.inputs[*axis.slot] = std::vector{field.shape[k]};
  }
  to.shape = field.shape;
  to.loan = field.loan;
  program.origins[to.origin] = {path.string(), field.label, field.shape};
  if (to.strings) {
    to.strings = std::move(field);
  } else {
    program.inputs[to.slot] = encode(program, std::move(field), to.unit.get(), to.origin);
  }
  return true;
}

bool read_again(Program& program, DataFeed& line, const DataSource& source) {
  io::DataRequest request = line.request;
  request.path = source.path;
  request.opened = source.arrays.get();
  std::vector<io::Field> fields;
  try {
    fields = io::read_data(request);
  } catch (const io::DataError&) {
    return false;
  }
  for (std::size_t k = 0; k < fields.size(); ++k) {
    if (!feed_field(program, line.fields[k], std::move(fields[k]), source.path)) return false;
  }
  return true;
}

// Gives the strings of the data the numbers that a first run would.
void renumber_strings(Program& program, const Feeds& feeds) {
  for (; program.strings.size() > feeds.own_strings; program.strings.pop_back())
    program.string_numbers.erase(io::composed(program.strings.back()));
  for (const DataFeed& line : feeds.data) {
    for (const FieldFeed& field : line.fields) {
      if (field.strings) program.inputs[field.slot] = encode(program, *field.strings, nullptr, field.origin);
    }
  }
  program.rank_strings();
}

bool sizes_agree(const Program& program, const Feeds& feeds) {
  const auto size_in = [&](int slot) { return std::get<std::vector<std::int64_t>>(program.inputs[slot])[0]; };
  for (const DataFeed& line : feeds.data) {
    for (const FieldFeed& field : line.fields) {
      for (std::size_t k = 0; k < field.axes.size(); ++k) {
        const std::optional<int> slot = field.axes[k].slot;
        if (slot && size_in(*slot) != field.shape[k]) return false;
      }
    }
  }
  return std::ranges::all_of(feeds.pinned_sizes,
                             [&](const auto& pinned) { return size_in(pinned.first) == pinned.second; });
}

bool feed_data(Program& program, Feeds& feeds, const Given& given) {
  for (const auto& [name, source] : given.data) {
    if (std::ranges::count(feeds.data, name, &DataFeed::name) == 0) return false;
  }
  for (DataFeed& line : feeds.data) {
    const DataSource* chosen = find_in(given.data, line.name);
    if (chosen == nullptr && !line.own_path) return false;
    const DataSource source = chosen != nullptr ? *chosen : DataSource{line.own_path.value_or("")};
    const Stamp stamp(source);
    if (stamp.matches(line.stamp)) continue;
    line.stamp = {};
    if (!read_again(program, line, source)) return false;
    renumber_strings(program, feeds);
    line.stamp = stamp;
  }
  return sizes_agree(program, feeds);
}

}  // namespace

bool Numbers::are_real_for(std::optional<Kind> usual) const {
  if (usual == Kind::Real || unit) return true;
  if (!usual) return !are_ints;
  return std::ranges::any_of(values, [](double x) { return x != std::floor(x) || std::abs(x) >= 0x1p62; });
}

std::vector<double> Numbers::in_si() const {
  std::vector<double> si = values;
  if (unit) std::ranges::transform(si, si.begin(), [&](double x) { return unit->to_si(x); });
  return si;
}

bool ParamFeed::takes(const Numbers& numbers) const {
  if (numbers.shape != shape || !numbers.are_real_for(usual_kind)) return false;
  if (numbers.unit) return numbers.unit->dimension == dimension;
  return dimension.is_none() || std::ranges::all_of(numbers.values, [](double x) { return x == 0; });
}

Stamp::Stamp(const DataSource& source) : arrays_(source.arrays) {
  struct stat file{};
  if (source.arrays || stat(source.path.c_str(), &file) != 0) return;
  // A file's clock is coarse, so one that has just changed could change again and show the same time.
  if (std::time(nullptr) - file.st_ctim.tv_sec < 2) return;
  file_ = {static_cast<std::int64_t>(file.st_dev), static_cast<std::int64_t>(file.st_ino), file.st_size,
           file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
}

bool Stamp::matches(const Stamp& other) const {
  return file_ ? file_ == other.file_ : !arrays_.expired() && arrays_.lock() == other.arrays_.lock();
}

void point_at_loans(const Feeds& feeds, std::span<const void*> inputs) {
  for (const DataFeed& line : feeds.data) {
    for (const FieldFeed& field : line.fields) {
      if (field.loan.first) inputs[field.slot] = field.loan.first.get();
    }
  }
}

void pin_size(const Elaborator& e, const ir::Value* size) {
  Feeds* feeds = e.settings.feeds;
  if (feeds != nullptr && feeds->size_slots.contains(size))
    feeds->pinned_sizes[feeds->size_slots.at(size)] = e.data_sizes.at(size);
}

bool feed(Program& program, Feeds& feeds, const Given& given) {
  // The root key is the first input that an Elaborator adds.
  program.inputs.front() = std::vector{static_cast<std::int64_t>(mix(given.seed, 1))};
  return feed_params(program, feeds, given) && feed_data(program, feeds, given);
}

}  // namespace bnm::elaborate
