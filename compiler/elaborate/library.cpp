#include "compiler/elaborate/library.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <set>

#include "compiler/elaborate/stdlib_index.h"
#include "compiler/support/diagnostic.h"
#include "compiler/support/limits.h"
#include "compiler/support/saved.h"
#include "compiler/syntax/characters.h"
#include "compiler/syntax/parse.h"

namespace bnm::elaborate {
namespace {

// Beside the file that imports it, or else in the first folder of BNM_PATH that has it.
std::filesystem::path find_import(const File& file, const std::filesystem::path& name, Span named_at) {
  std::error_code ignored;
  std::filesystem::path beside = file.source.path.parent_path() / name;
  const char* folders = std::getenv("BNM_PATH");
  if (folders == nullptr || *folders == '\0' || name.is_absolute() || exists(beside, ignored)) return beside;
  for (const auto folder : std::views::split(std::string_view(folders), ':')) {
    std::filesystem::path path = std::string_view(folder.begin(), folder.end()) / name;
    if (!folder.empty() && exists(path, ignored)) return path;
  }
  throw CompileError("file", named_at,
                     fmt::format("`{}` is neither beside this file nor in BNM_PATH", name.string()),
                     fmt::format("BNM_PATH is `{}`", folders));
}

void add_sizes(File& file, const ast::Type& type, const ast::Statement& statement) {
  for (const ast::ExprPtr& size : type.sizes) {
    const auto* name = size->as<ast::Name>();
    if (name != nullptr && !Library::find_own(file, name->name)) file.names.emplace(name->name, &statement);
  }
  for (const ast::Type::Field& field : type.fields) add_sizes(file, field.type, statement);
}

void index_names(File& file) {
  std::map<std::string, const ast::Statement*, std::less<>> experiments;
  for (const ast::Statement& statement : file.statements) {
    if (statement.as<ast::Import>() != nullptr) continue;
    const auto* definition = statement.as<ast::Definition>();
    const bool is_experiment = statement.as<ast::Experiment>() != nullptr;
    using enum ast::Definition::Kind;
    if (definition != nullptr ? definition->kind == Mutable || definition->is_state || definition->is_shown()
                              : !is_experiment && statement.as<ast::Function>() == nullptr &&
                                    statement.as<ast::Declaration>() == nullptr) {
      const bool is_value = statement.as<ast::Evaluate>() != nullptr;
      throw CompileError(
          is_value ? "unused-value" : "misplaced", statement.span,
          is_value ? "the value of this expression is not used" : "this cannot stand at the top level",
          is_value ? "give it a name; to continue a line, end it with the operator"
                   : "put it in a function or an `experiment name { }`");
    }
    const auto [earlier, is_new] =
        (is_experiment ? experiments : file.names).emplace(statement.name, &statement);
    if (!is_new) {
      throw CompileError(
          "duplicate-name", statement.name_span,
          fmt::format("`{}` is already defined on line {}", statement.name, earlier->second->span.line),
          "a name is bound once; rename one of them");
    }
  }
  for (const ast::Statement& statement : file.statements) {
    const auto* definition = statement.as<ast::Definition>();
    if (definition != nullptr && definition->kind == ast::Definition::Kind::Data && definition->type) {
      add_sizes(file, *definition->type, statement);
    }
  }
}

}  // namespace

Library::Library(const std::filesystem::path& stdlib_folder) {
  for (const std::filesystem::path& path : stdlib_files(stdlib_folder)) {
    File& file = files_.emplace_back(File{read_source(path, {})});
    file.source.is_stdlib = true;
    for (const auto line : std::views::split(file.source.text, '\n')) {
      const std::string_view name = declared_name({line.begin(), line.end()});
      if (!name.empty()) standard_.emplace(name, &file);
    }
  }
}

File& Library::add(Source source) {
  File& file = files_.emplace_back(File{std::move(source)});
  settle_encoding(file.source);
  file.statements = parse(file.source);
  return file;
}

const File& Library::load_text(const std::string& title, std::string text) {
  return add({title, std::move(text)});
}

const File& Library::load(const std::filesystem::path& path, Span named_at) {
  Source source = read_source(path, named_at);
  const auto [entry, is_new] = loaded_.emplace(std::filesystem::canonical(path), nullptr);
  if (entry->second != nullptr) return *entry->second;
  if (!is_new) {
    throw CompileError("import-cycle", named_at,
                       fmt::format("`{}` imports itself through this line", path.string()),
                       "move what both files need into a third");
  }
  entry->second = &load(std::move(source));
  return *entry->second;
}

const File& Library::load(Source source) {
  File& file = add(std::move(source));
  for (const ast::Statement& statement : std::views::reverse(file.statements)) {
    const auto* imported = statement.as<ast::Import>();
    if (imported == nullptr) continue;
    const Saved depth(import_depth_, import_depth_ + 1);
    if (import_depth_ > limits::kNesting) {
      throw CompileError("limit", statement.span,
                         fmt::format("imports nest more than {} deep", limits::kNesting),
                         "import the files side by side");
    }
    const File& other = load(find_import(file, imported->path, statement.span), statement.span);
    file.imports.push_back(&other);
  }
  std::set seen(file.imports.begin(), file.imports.end());
  for (const File* direct : std::vector(file.imports)) {
    for (const File* indirect : direct->imports) {
      if (seen.insert(indirect).second) file.imports.push_back(indirect);
    }
  }
  index_names(file);
  return file;
}

std::vector<std::filesystem::path> Library::paths() const {
  const auto keys = std::views::keys(loaded_);
  return {keys.begin(), keys.end()};
}

std::optional<Global> Library::find_own(const File& file, std::string_view name) {
  if (const auto found = file.names.find(name); found != file.names.end())
    return Global{&file, found->second};
  for (const File* other : file.imports) {
    if (const auto found = other->names.find(name); found != other->names.end()) {
      return Global{other, found->second};
    }
  }
  return std::nullopt;
}

std::optional<Global> Library::find_standard(std::string_view name, bool sees_hidden) {
  const auto found = standard_.find(name);
  if (found == standard_.end() || (name.starts_with('_') && !sees_hidden)) return std::nullopt;
  File& file = *found->second;
  if (const auto [first, end] = standard_.equal_range(name); std::next(first) != end) {
    const auto [one, other] = std::minmax(first->second->source.path, std::next(first)->second->source.path);
    throw CompileError(
        "duplicate-name", {},
        fmt::format("`{}` is defined in both `{}` and `{}`", name, one.string(), other.string()),
        "the standard library has one namespace; rename one of them");
  }
  if (file.statements.empty()) {
    file.statements = parse(file.source);
    index_names(file);
  }
  return find_own(file, name);
}

std::vector<std::string> Library::visible_names(const File& file) const {
  std::vector<std::string> names;
  for (const auto& entry : file.names) names.push_back(entry.first);
  for (const File* other : file.imports) {
    for (const auto& entry : other->names) names.push_back(entry.first);
  }
  const std::ptrdiff_t own = std::ssize(names);
  for (const auto& entry : standard_) {
    if (!entry.first.starts_with('_')) names.emplace_back(entry.first);
  }
  std::sort(names.begin() + own, names.end());
  return names;
}

}  // namespace bnm::elaborate
