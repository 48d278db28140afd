#include "runtime/io/readers/csv_grid.h"

#include <duckdb.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <optional>
#include <system_error>

#include "runtime/io/cell_text.h"
#include "runtime/io/data.h"

namespace bnm::io {
namespace {

// DuckDB drops all that follows an unclosed quote without a word. A last row of our own shows that it read
// on.
constexpr std::string_view kEndMark =
    "\x1f"
    "end of file"
    "\x1f";

// Room for a title with delimiters in it. DuckDB refuses a row that is longer still.
constexpr std::size_t kSpareColumns = 8;

template <typename Handle, void (*destroy)(Handle*)>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  ~Owned() { destroy(&handle); }
  Handle handle{};
};
using Result = Owned<duckdb_result, duckdb_destroy_result>;

// The file's bytes under a name of our making, so that the user's path is never taken as SQL, a glob or a
// URL.
class PrivateCopy {
 public:
  explicit PrivateCopy(const std::filesystem::path& source) : descriptor_(memfd_create("csv", MFD_CLOEXEC)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
    append(std::ifstream(source, std::ios::binary).rdbuf());
  }
  PrivateCopy(const PrivateCopy&) = delete;
  ~PrivateCopy() { close(descriptor_); }

  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

  template <typename Text>
  void append(const Text& text) {
    if (!(std::ofstream(path(), std::ios::binary | std::ios::app) << text << std::flush))
      throw std::bad_alloc();
  }

 private:
  int descriptor_;
};

class Database {
 public:
  Database() {
    Owned<duckdb_config, duckdb_destroy_config> config;
    duckdb_create_config(&config.handle);
    const auto set = [&](const char* name, const char* value) {
      return duckdb_set_config(config.handle, name, value) == DuckDBSuccess;
    };
    if (!set("autoload_known_extensions", "false") || !set("autoinstall_known_extensions", "false") ||
        !set("threads", "1") || !set("temp_directory", "") ||
        duckdb_open_ext(nullptr, &database_.handle, config.handle, nullptr) != DuckDBSuccess ||
        duckdb_connect(database_.handle, &connection_.handle) != DuckDBSuccess) {
      throw std::runtime_error("DuckDB did not start");
    }
  }

  bool query(const std::string& sql, Result& result) {
    return duckdb_query(connection_.handle, sql.c_str(), &result.handle) == DuckDBSuccess;
  }

 private:
  Owned<duckdb_database, duckdb_close> database_;
  Owned<duckdb_connection, duckdb_disconnect> connection_;
};

constexpr std::string_view kCommonOptions =
    R"(header = false, quote = '"', escape = '"', compression = 'none')";

struct Dialect {
  char delimiter = ',';
  std::size_t width = 1;
  std::int64_t rows_above = 0;  // Before the rows that all have this width.
};

// Nothing unless the options give a table of several columns.
std::optional<Dialect> sniff(Database& database, const std::string& path, std::string_view options) {
  Result result;
  const std::string sql = fmt::format(
      "SELECT ascii(Delimiter), len(string_split(Columns::VARCHAR, 'VARCHAR')) - 1, SkipRows "
      "FROM sniff_csv('{}', all_varchar = true, sample_size = 1, {}{})",
      path, kCommonOptions, options);
  if (!database.query(sql, result)) return std::nullopt;
  const auto value = [&](idx_t column) { return duckdb_value_int64(&result.handle, column, 0); };
  if (value(1) < 2) return std::nullopt;
  return Dialect{static_cast<char>(value(0)), static_cast<std::size_t>(value(1)), value(2)};
}

Dialect find_dialect(Database& database, const std::string& path) {
  // Left to itself, DuckDB prefers more columns, and splits `1,5;2,5` at the commas.
  const auto semicolons = sniff(database, path, ", delim = ';'");
  const auto any = sniff(database, path, "");
  if (semicolons && (!any || semicolons->rows_above <= any->rows_above)) return *semicolons;
  if (any) return *any;
  // Ragged rows hide the delimiter. It is still needed, to say which row is at fault.
  return sniff(database, path, ", null_padding = true, ignore_errors = true").value_or(Dialect{});
}

// DuckDB's messages quote the line raw and advise on its own options, so only the line number and cause are
// kept.
DataError explain(std::string_view message) {
  const auto mentions = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
  constexpr std::string_view kLinePrefix = "on Line: ";
  std::string line = "a line";
  if (mentions(kLinePrefix)) {
    const std::string_view rest = message.substr(message.find(kLinePrefix) + kLinePrefix.size());
    line = fmt::format("line {}", rest.substr(0, rest.find('\n')));
  }
  if (mentions("Invalid unicode")) return {line + " is not UTF-8 text", "save the file as \"CSV UTF-8\""};
  if (mentions("Expected Number of Columns")) {
    return {line + " has more cells than the other rows",
            "remove the extra cells, or quote text that holds a comma"};
  }
  if (mentions("unterminated quote")) {
    return {line + " has a quote out of place", "quote the whole cell, and double each quote inside it"};
  }
  return {fmt::format("cannot read {}: {}", line, message.substr(0, message.find('\n'))),
          "check that the file is a table saved as text"};
}

std::string read_sql(const std::string& path, const Dialect& dialect) {
  // No cell equals this nullstr, so NULL marks exactly the cells that a short row lacks. But padding makes
  // DuckDB skip empty lines, which in a single column are missing values.
  const bool is_padded = dialect.width > 1;
  const std::string_view padding = is_padded ? ", null_padding = true, nullstr = '\x01'" : "";
  const std::size_t column_count = is_padded ? dialect.width + kSpareColumns : 1;
  std::string columns;
  for (std::size_t i = 0; i < column_count; ++i) columns += fmt::format("c{}: 'VARCHAR',", i);
  return fmt::format(
      "FROM read_csv('{}', auto_detect = false, delim = '{}', columns = {{{}}}, parallel = false, {}{})",
      path, dialect.delimiter, columns, kCommonOptions, padding);
}

class TextColumn {
 public:
  explicit TextColumn(duckdb_vector vector)
      : cells_(static_cast<const duckdb_string_t*>(duckdb_vector_get_data(vector))),
        validity_(duckdb_vector_get_validity(vector)) {}

  bool has(idx_t row) const { return duckdb_validity_row_is_valid(validity_, row); }

  std::string_view operator[](idx_t row) const {
    const auto& value = cells_[row].value;
    return {duckdb_string_is_inlined(cells_[row]) ? value.inlined.inlined : value.pointer.ptr,
            value.inlined.length};
  }

 private:
  const duckdb_string_t* cells_;
  std::uint64_t* validity_;
};

}  // namespace

CsvGrid::CsvGrid(const std::filesystem::path& path) {
  PrivateCopy copy(path);
  Database database;
  const Dialect dialect = find_dialect(database, copy.path());
  delimiter_ = dialect.delimiter;

  copy.append(fmt::format("\n{}\n", kEndMark));
  Result result;
  if (!database.query(read_sql(copy.path(), dialect), result))
    throw explain(duckdb_result_error(&result.handle));

  const idx_t chunk_count = duckdb_result_chunk_count(result.handle);
  for (idx_t chunk_index = 0; chunk_index < chunk_count; ++chunk_index) {
    Owned<duckdb_data_chunk, duckdb_destroy_data_chunk> chunk;
    chunk.handle = duckdb_result_get_chunk(result.handle, chunk_index);
    std::vector<TextColumn> columns;
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(chunk.handle); ++i) {
      columns.emplace_back(duckdb_data_chunk_get_vector(chunk.handle, i));
    }
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk.handle); ++row) {
      if (columns[0].has(row) && columns[0][row] == kEndMark) return;
      for (const TextColumn& column : columns) {
        if (!column.has(row)) break;
        text_ += trim(column[row]);
        cell_starts_.push_back(text_.size());
      }
      row_starts_.push_back(cell_starts_.size() - 1);
    }
  }
  throw DataError(fmt::format("a quote opens on or after line {} and never closes",
                              std::max<std::size_t>(row_count(), 1)),
                  "close the quote, or check that the file is whole");
}

}  // namespace bnm::io
