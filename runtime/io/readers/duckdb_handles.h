// Owners of DuckDB's handles.
#pragma once

#include <duckdb.h>

#include <deque>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bnm::io::duck {

template <typename Handle, void (*destroy)(Handle*)>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { destroy(&handle); }
  Handle handle{};
};

// To one database in memory, which starts no threads and has no extensions, as it would download them.
class Connection {
 public:
  Connection() {
    static duckdb_database database = open();
    if (duckdb_connect(database, &connection_.handle) != DuckDBSuccess)
      throw std::runtime_error("DuckDB did not start");
  }

  [[nodiscard]] duckdb_connection handle() const { return connection_.handle; }

 private:
  static duckdb_database open() {
    Owned<duckdb_config, duckdb_destroy_config> config;
    duckdb_create_config(&config.handle);
    const auto set = [&](const char* name, const char* value) {
      return duckdb_set_config(config.handle, name, value) == DuckDBSuccess;
    };
    duckdb_database database = nullptr;
    if (!set("autoload_known_extensions", "false") || !set("autoinstall_known_extensions", "false") ||
        !set("threads", "1") || !set("temp_directory", "") ||
        duckdb_open_ext(nullptr, &database, config.handle, nullptr) != DuckDBSuccess) {
      throw std::runtime_error("DuckDB did not start");
    }
    return database;
  }

  Owned<duckdb_connection, duckdb_disconnect> connection_;
};

// What a query gives, all of whose columns are VARCHAR.
class TextResult {
 public:
  TextResult(const Connection& database, const std::string& sql)
      : has_failed_(duckdb_query(database.handle(), sql.c_str(), &result_.handle) != DuckDBSuccess) {
    for (idx_t k = 0; !has_failed_ && k < duckdb_result_chunk_count(result_.handle); ++k) {
      duckdb_data_chunk& chunk = chunks_.emplace_back().handle = duckdb_result_get_chunk(result_.handle, k);
      row_count_ += duckdb_data_chunk_get_size(chunk);
    }
  }

  // Null if there is none.
  [[nodiscard]] const char* error() { return has_failed_ ? duckdb_result_error(&result_.handle) : nullptr; }
  [[nodiscard]] std::size_t row_count() const { return row_count_; }

  // Calls take(row, text) for each cell that is not NULL. The text lasts as long as this result.
  template <typename Take>
  void visit(std::size_t column, Take take) const {
    std::size_t first = 0;
    for (const auto& chunk : chunks_) {
      duckdb_vector vector = duckdb_data_chunk_get_vector(chunk.handle, column);
      const auto* cells = static_cast<const duckdb_string_t*>(duckdb_vector_get_data(vector));
      const std::uint64_t* is_valid = duckdb_vector_get_validity(vector);
      const std::size_t size = duckdb_data_chunk_get_size(chunk.handle);
      for (std::size_t k = 0; k < size; ++k) {
        if (is_valid != nullptr && ((is_valid[k / 64] >> (k % 64)) & 1U) == 0) continue;
        const auto& [length, letters] = cells[k].value.inlined;
        take(first + k,
             std::string_view(length <= sizeof letters ? letters : cells[k].value.pointer.ptr, length));
      }
      first += size;
    }
  }

  [[nodiscard]] std::string first(std::size_t column) const {
    std::string found;
    visit(column, [&](std::size_t row, std::string_view text) {
      if (row == 0) found = text;
    });
    return found;
  }

 private:
  Owned<duckdb_result, duckdb_destroy_result> result_;
  bool has_failed_;
  std::deque<Owned<duckdb_data_chunk, duckdb_destroy_data_chunk>> chunks_;
  std::size_t row_count_ = 0;
};

}  // namespace bnm::io::duck
