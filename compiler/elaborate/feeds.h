// Values that a host gives from memory, and the inputs of a compiled program that take them. With these a
// program runs again on other params, data and seed, and is not elaborated again.
#pragma once

#include "compiler/elaborate/elaborator.h"
#include "runtime/io/data.h"

namespace bnm::elaborate {

// The value of a param.
struct Numbers {
  std::vector<std::int64_t> shape;
  std::vector<double> values;  // Row-major, in `unit`.
  std::shared_ptr<const Unit> unit;
  bool are_ints = false;
  std::string text;  // As written, if they were read from text, for a param that is a string.

  bool operator==(const Numbers&) const = default;
  // Whether they become an input of the code, in place of a default of this kind. Otherwise they are ints.
  [[nodiscard]] bool are_real_for(std::optional<Kind> usual) const;
  [[nodiscard]] std::vector<double> in_si() const;
};

// What a `data` line reads: a file, or arrays that the path only names.
struct DataSource {
  std::filesystem::path path;
  std::shared_ptr<io::DataFile> arrays;
};

struct Given {
  std::map<std::string, Numbers> params;
  std::map<std::string, DataSource> data;
  std::uint64_t seed = 1;
};

// One evaluation of a param. Without a slot, its value is part of the code.
struct ParamFeed {
  std::string name;
  std::optional<int> slot;
  std::optional<Kind> usual_kind;
  std::vector<std::int64_t> shape;
  Dimension dimension;
  std::optional<std::vector<double>> usual;  // The default, if it has this form.

  [[nodiscard]] bool takes(const Numbers& numbers) const;
};

struct FieldFeed {
  struct Axis {
    std::optional<int> slot;  // Without one, the size is part of the code.
    bool sets_slot = false;   // Otherwise it must equal what another axis has put there.
  };
  int slot = 0;
  std::shared_ptr<const Unit> unit;
  std::int64_t origin = 0;
  bool has_missing = false;
  std::vector<Axis> axes;
  std::vector<std::int64_t> shape;
  std::optional<io::Field> strings;  // Kept, since new strings in any field renumber them.
  std::string stated_unit;           // The file's, which has been checked.
  io::Loan loan;                     // If there is one, it stands in for the slot's input.
};

// Tells whether a source is as it was when it was read.
class Stamp {
 public:
  Stamp() = default;
  explicit Stamp(const DataSource& source);
  [[nodiscard]] bool matches(const Stamp& other) const;
  // Arrays in memory do not outlast the process.
  void transfer(auto& archive) { archive(file_); }

 private:
  std::weak_ptr<io::DataFile> arrays_;
  std::optional<std::array<std::int64_t, 5>> file_;
};

// One load of a `data` line.
struct DataFeed {
  std::string name;
  std::optional<std::filesystem::path> own_path;  // Unknown if the host gave another source.
  io::DataRequest request;
  Stamp stamp;
  std::vector<FieldFeed> fields;
};

struct Feeds {
  Given first;  // What the program is elaborated with.

  std::vector<ParamFeed> params;
  std::vector<DataFeed> data;
  std::map<const ir::Value*, int> size_slots;
  std::map<int, std::int64_t> pinned_sizes;  // By slot, those that decided what the program means.
  std::size_t own_strings = 0;
};

// Puts the host's own arrays in place of the inputs that they stand for.
void point_at_loans(const Feeds& feeds, std::span<const void*> inputs);

// Says that the program's meaning rests on the present value of this size.
void pin_size(const Elaborator& e, const ir::Value* size);

// Puts the values in the program's inputs. False if they need other code or are at fault, which elaborating
// with them will tell; the program may then run only after another call has given true.
bool feed(Program& program, Feeds& feeds, const Given& given);

}  // namespace bnm::elaborate
