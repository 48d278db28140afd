#include <array>
#include <cmath>
#include <map>

#include "runtime/io/netcdf_file.h"
#include "runtime/io/writer.h"

namespace bnm::io {
namespace {

void put_text(int group, int variable, const std::string& name, const std::string& text) {
  nc_check(nc_put_att_text(group, variable, name.c_str(), text.size(), text.data()));
}

class Group {
 public:
  Group(int file, const std::string& name, const Attributes& attributes) : id_(file) {
    if (!name.empty()) nc_check(nc_def_grp(file, name.c_str(), &id_));
    for (const auto& [key, text] : attributes) put_text(id_, NC_GLOBAL, key, text);
  }

  void add(StoredArray array) {
    Field& field = array.field;
    std::vector<int> axes;
    for (std::size_t k = 0; k < array.axes.size(); ++k) {
      const auto [axis, is_new] = axes_.try_emplace(array.axes[k]);
      if (is_new) nc_check(nc_def_dim(id_, array.axes[k].c_str(), field.shape[k], &axis->second));
      axes.push_back(axis->second);
    }
    constexpr std::array kTypes{NC_DOUBLE, NC_INT64, NC_BYTE, NC_STRING};
    int variable = 0;
    nc_check(nc_def_var(id_, field.label.c_str(), kTypes[static_cast<std::size_t>(array.element)],
                        static_cast<int>(axes.size()), axes.data(), &variable));
    if (!field.unit.empty()) put_text(id_, variable, "units", field.unit);
    if (array.element == Element::Bool) put_text(id_, variable, "dtype", "bool");  // As xarray marks it.
    std::visit([&](auto& values) { put(variable, values, field.missing); }, field.values);
  }

 private:
  using Positions = std::vector<std::int64_t>;

  template <typename Number>
  void fill(int variable, std::vector<Number>& values, const Positions& missing, Number mark) const {
    if (!missing.empty()) nc_check(nc_def_var_fill(id_, variable, NC_FILL, &mark));
    for (const std::int64_t position : missing) values[position] = mark;
  }

  void put(int variable, std::vector<double>& values, const Positions& missing) const {
    fill<double>(variable, values, missing, NAN);
    if (!values.empty()) nc_check(nc_put_var_double(id_, variable, values.data()));
  }

  void put(int variable, std::vector<std::int64_t>& values, const Positions& missing) const {
    fill<std::int64_t>(variable, values, missing, NC_FILL_INT64);
    if (!values.empty()) nc_check(nc_put_var_long(id_, variable, values.data()));
  }

  void put(int variable, const std::vector<std::string>& values, const Positions& /*missing*/) const {
    std::vector<const char*> texts;
    texts.reserve(values.size());
    for (const std::string& text : values) texts.push_back(text.c_str());
    if (!texts.empty()) nc_check(nc_put_var_string(id_, variable, texts.data()));
  }

  int id_;
  std::map<std::string, int> axes_;
};

}  // namespace

void bnm_write_netcdf(const std::filesystem::path& path, const Attributes& attributes,
                      std::vector<StoredArray> arrays) {
  NetcdfHandle file;
  // The library would take some relative paths for URLs.
  nc_check(nc_create(std::filesystem::weakly_canonical(absolute(path)).c_str(), NC_NETCDF4, &file.id));
  std::map<std::string, Group> groups;
  for (StoredArray& array : arrays) {
    Group& group = groups.try_emplace(array.group, file.id, array.group, attributes).first->second;
    group.add(std::move(array));
  }
  nc_check(nc_close(std::exchange(file.id, -1)));
}

}  // namespace bnm::io
