#include "runtime/io/data.h"

#include <fmt/format.h>

#include <mutex>
#include <new>

#include "runtime/io/convert.h"
#include "runtime/io/data_file.h"
#include "runtime/io/names.h"

namespace bnm::io {
namespace {

Field read_field(DataFile& file, const FieldRequest& field, bool is_record) {
  const std::vector<std::string>& names = file.names();
  std::optional<std::size_t> index = find_name(names, field.name);
  // A matrix is the whole table, even where one column happens to have its name.
  if (!is_record && (!index || field.rank > 1)) {
    if (auto array = file.read_unnamed(field)) return convert(std::move(*array), "", field);
  }
  if (!is_record && names.size() == 1) index = 0;
  if (!index) throw unknown_name_error(names, field.name);
  return convert(file.read(*index), names[*index], field);
}

}  // namespace

std::vector<Field> read_data(const DataRequest& request) {
  const auto in_file = [&](std::string_view cause, std::string hint) {
    return DataError(fmt::format("{}: {}", request.path.string(), cause), std::move(hint));
  };
  try {
    // netCDF-C is not thread-safe, and matio has one log.
    static std::mutex libraries;
    const auto lock =
        request.opened != nullptr ? std::unique_lock<std::mutex>() : std::unique_lock(libraries);
    const std::unique_ptr<DataFile> own = request.opened != nullptr ? nullptr : open_file(request);
    DataFile* file = own ? own.get() : request.opened;
    std::vector<Field> fields;
    for (const FieldRequest& field : request.fields)
      fields.push_back(read_field(*file, field, request.is_record));
    return fields;
  } catch (const DataError& error) {
    throw in_file(error.what(), error.hint);
  } catch (const std::bad_alloc&) {
    throw in_file("the data do not fit in memory",
                  "check that the file is whole, or save a smaller part of it");
  } catch (const std::exception& error) {
    throw in_file(fmt::format("cannot read the file: {}", error.what()), "it may be damaged: save it again");
  }
}

}  // namespace bnm::io
