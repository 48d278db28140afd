// Plain data as bytes, for the build of the compiler that wrote them. Aggregates are taken apart by
// reflection, so a new field is kept with no change here. Any other class has a member `transfer(archive)`.
#pragma once

#include <algorithm>
#include <boost/pfr/core.hpp>
#include <filesystem>
#include <memory>
#include <optional>
#include <variant>

#include "compiler/support/diagnostic.h"

namespace bnm {

enum class Direction : std::uint8_t { Write, Read };

template <Direction kDirection>
class Archive {
 public:
  explicit Archive(std::string written = {}) : bytes(std::move(written)) {}

  std::string bytes;
  std::vector<const Source*> sources;  // Those that a span may point to.

  template <class... Items>
  void operator()(Items&... items) {
    (transfer(items), ...);
  }

 private:
  static constexpr bool kReads = kDirection == Direction::Read;

  void copy(void* data, std::size_t size) {
    if constexpr (kReads) {
      ensure(size <= bytes.size() - position_, "an archive ends too soon");
      position_ += bytes.copy(static_cast<char*>(data), size, position_);
    } else {
      bytes.append(static_cast<const char*>(data), size);
    }
  }

  // Writes the value, or gives the one that was written.
  template <class Item>
  Item exchange(Item value) {
    transfer(value);
    return value;
  }

  template <class Item>
  void transfer(Item& item) {
    if constexpr (std::is_arithmetic_v<Item> || std::is_enum_v<Item>) {
      copy(&item, sizeof item);
    } else if constexpr (std::is_pointer_v<Item>) {
      ensure(item == nullptr, "an address cannot be archived");
    } else if constexpr (requires { item.transfer(*this); }) {
      item.transfer(*this);
    } else if constexpr (requires { typename Item::mapped_type; }) {
      using Entries = std::vector<std::pair<typename Item::key_type, typename Item::mapped_type>>;
      const Entries entries = exchange(Entries(item.begin(), item.end()));
      if (kReads) item = Item(entries.begin(), entries.end());
    } else if constexpr (std::ranges::contiguous_range<Item>) {
      if constexpr (requires { item.resize(0); }) item.resize(exchange(item.size()));
      if constexpr (std::is_arithmetic_v<std::ranges::range_value_t<Item>>) {
        if (!item.empty()) copy(item.data(), item.size() * sizeof item[0]);
      } else {
        for (auto& element : item) transfer(element);
      }
    } else if constexpr (std::is_aggregate_v<Item>) {
      boost::pfr::for_each_field(item, [&](auto& field) { transfer(field); });
    } else {
      // A class of numbers alone, such as a dimension.
      static_assert(std::has_unique_object_representations_v<Item>, "this class needs a member `transfer`");
      copy(&item, sizeof item);
    }
  }

  // Its own bytes include padding.
  void transfer(long double& number) {
    const double high = exchange(static_cast<double>(number));
    const double low = exchange(static_cast<double>(number - high));
    if (kReads) number = static_cast<long double>(high) + low;
  }

  void transfer(std::filesystem::path& path) { path = exchange(path.string()); }

  void transfer(const Source*& source) {
    const std::ptrdiff_t k =
        exchange(source != nullptr ? std::ranges::find(sources, source) - sources.begin() : -1);
    source = k >= 0 ? sources.at(k) : nullptr;
  }

  template <class First, class Second>
  void transfer(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <class Item>
  void transfer(std::optional<Item>& item) {
    if (!exchange(item.has_value())) return item.reset();
    transfer(item ? *item : item.emplace());
  }

  template <class Item>
  void transfer(std::shared_ptr<const Item>& item) {
    const std::optional<Item> held = exchange(item ? std::optional(*item) : std::nullopt);
    if (kReads) item = held ? std::make_shared<const Item>(*held) : nullptr;
  }

  template <class... Choices>
  void transfer(std::variant<Choices...>& item) {
    const std::size_t chosen = exchange(item.index());
    std::size_t k = 0;
    if (kReads) ((k++ == chosen ? void(item.template emplace<Choices>()) : void()), ...);
    std::visit(*this, item);
  }

  std::size_t position_ = 0;
};

using ArchiveWriter = Archive<Direction::Write>;
using ArchiveReader = Archive<Direction::Read>;

}  // namespace bnm
