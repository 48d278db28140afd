#include "compiler/driver/program_cache.h"

#include <chrono>

#include "compiler/elaborate/feeds.h"
#include "compiler/support/archive.h"

namespace bnm::driver {
namespace {

using elaborate::DataFeed;
using elaborate::Feeds;
using elaborate::FieldFeed;
using elaborate::Library;
using elaborate::Program;

std::string key_of(const Options& options, codegen::Target target, const Library& library) {
  elaborate::Settings settings = options.settings;
  settings.seed = 0;
  std::map params = std::exchange(settings.feeds, nullptr)->first.params;
  std::tuple flags{options.scalar, options.optimize, std::getenv("BNM_TRACE") != nullptr};
  ArchiveWriter key("program");
  key(settings, params, target);
  std::apply(key, flags);
  for (const elaborate::File& file : library.files()) {
    Source source{file.source.path, codegen::digest({file.source.text})};
    key(source);
  }
  return std::move(key.bytes);
}

// All of a program and its feeds that outlasts compilation.
void transfer(auto& archive, Program& program, Feeds& feeds, codegen::MachineCode& code) {
  const auto transfer_field = [&]<class Field>(Field& field) {
    if constexpr (std::is_same_v<Field, ir::Module>) {
      archive(field.sites);
    } else if constexpr (!std::is_same_v<Field, elaborate::Given> &&
                         !std::is_same_v<Field, decltype(Feeds::size_slots)>) {
      archive(field);
    }
  };
  boost::pfr::for_each_field(program, transfer_field);
  boost::pfr::for_each_field(feeds, transfer_field);
  archive(code);
}

// Holds the values of the data while it lives, so that the program and its feeds are without them.
class DataSetAside {
 public:
  DataSetAside(Program& program, Feeds& feeds)
      : program_(program),
        feeds_(feeds),
        inputs_(program.inputs.size()),
        strings_(program.strings.begin(),
                 program.strings.begin() + static_cast<std::ptrdiff_t>(feeds.own_strings)) {
    std::ranges::copy_if(program.string_numbers, std::inserter(numbers_, numbers_.end()),
                         [&](const auto& entry) { return std::cmp_less(entry.second, feeds.own_strings); });
    exchange();
  }
  ~DataSetAside() { exchange(); }
  DataSetAside(const DataSetAside&) = delete;
  DataSetAside& operator=(const DataSetAside&) = delete;

 private:
  void exchange() {
    program_.strings.swap(strings_);
    program_.string_numbers.swap(numbers_);
    for (DataFeed& line : feeds_.data) {
      for (FieldFeed& field : line.fields) {
        program_.inputs[field.slot].swap(inputs_[field.slot]);
        if (field.strings) std::swap(*field.strings, texts_[field.slot]);
      }
    }
  }

  Program& program_;
  Feeds& feeds_;
  decltype(Program::inputs) inputs_;
  decltype(Program::strings) strings_;
  decltype(Program::string_numbers) numbers_;
  std::map<int, io::Field> texts_;
};

// Also marks each as unread.
bool are_files_untouched(Feeds& feeds) {
  return std::ranges::all_of(feeds.data, [&](DataFeed& line) {
    const elaborate::DataSource source =
        line.own_path ? elaborate::DataSource{*line.own_path} : feeds.first.data.at(line.name);
    return std::exchange(line.stamp, {}).matches(elaborate::Stamp(source));
  });
}

}  // namespace

CachedProgram::CachedProgram(const Options& options, const codegen::Target& target, Library& library)
    : library_(library),
      feeds_(*options.settings.feeds),
      keyed_files_(library.files().size()),
      first_setting_(keyed_files_),
      entry_(options.cache_folder.value(), target, key_of(options, target, library)) {}

// The user's come first, as nearly all spans are in them.
std::vector<const Source*> CachedProgram::sources() const {
  std::vector<const Source*> all;
  for (std::size_t k = library_.files().size(); k-- > 0;) {
    if (k < keyed_files_ || k >= first_setting_) all.push_back(&library_.files()[k].source);
  }
  return all;
}

std::optional<codegen::MachineCode> CachedProgram::read(Program& program) {
  std::optional<std::string> bytes = entry_.read();
  if (!bytes) return std::nullopt;
  ArchiveReader archive(std::move(*bytes));
  std::vector<Source> settings;
  archive(settings);
  Program kept;
  Feeds feeds{.first = feeds_.first};
  codegen::MachineCode code;
  for (Source& source : settings) library_.load_text(source.path, std::move(source.text));
  archive.sources = sources();
  transfer(archive, kept, feeds, code);
  first_setting_ = library_.files().size();

  const auto start = std::chrono::steady_clock::now();
  if (!are_files_untouched(feeds) || !feed(kept, feeds, feeds.first)) return std::nullopt;
  kept.data_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  program = std::move(kept);
  feeds_ = std::move(feeds);
  return code;
}

void CachedProgram::write(Program& program, codegen::MachineCode& code) const {
  std::vector<Source> settings;
  for (std::size_t k = first_setting_; k < library_.files().size(); ++k)
    settings.push_back(library_.files()[k].source);
  ArchiveWriter archive;
  archive(settings);
  const DataSetAside without_data(program, feeds_);
  archive.sources = sources();
  transfer(archive, program, feeds_, code);
  entry_.write(archive.bytes);
}

}  // namespace bnm::driver
