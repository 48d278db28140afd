#include "compiler/elaborate/unknown_names.h"

#include "compiler/elaborate/primitives.h"
#include "compiler/syntax/walk.h"

namespace bnm::elaborate {
namespace {

// Whether the text has this word as the name of a function or a field, and not only in calls of it.
bool may_define(std::string_view text, std::string_view name) {
  const auto is_in_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  for (std::size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const std::size_t line = text.rfind('\n', at) + 1;
    const std::string_view before = text.substr(line, at - line);
    const std::string_view after = text.substr(at + name.size());
    if ((!before.empty() && is_in_word(before.back())) || (!after.empty() && is_in_word(after.front())) ||
        before.find('#') != std::string_view::npos)
      continue;
    if (!after.starts_with('(') || before.ends_with("fn ") || before.ends_with('.')) return true;
  }
  return false;
}

// A synapse also sees the names of those that it is used with, which only its use can tell.
bool is_checked(const ast::Statement& statement, const ast::Names& used) {
  const auto* declaration = statement.as<ast::Declaration>();
  if (declaration == nullptr) return statement.as<ast::Function>() != nullptr;
  return !used.contains(statement.name) && declaration->kind != ast::Declaration::Kind::Synapse;
}

}  // namespace

std::vector<const ast::Expr*> unknown_names(Elaborator& e) {
  static const ast::Names kInDeclarations{"t",    "dt", "tick", "refractory", "pre",
                                          "post", "i",  "j",    "iteration",  "warmup"};
  const File& file = *e.main_file;
  std::vector<ast::Mentions> mentions;
  ast::Names used;
  for (const ast::Statement& statement : file.statements) {
    for (const auto& use : mentions.emplace_back(ast::mentions(statement)).uses)
      used.insert(use.name->as<ast::Name>()->name);
  }

  const std::vector<std::string> primitives = primitive_names();
  std::vector<const ast::Expr*> unknown;
  for (std::size_t k = 0; k < mentions.size(); ++k) {
    const ast::Statement& statement = file.statements[k];
    if (!is_checked(statement, used)) continue;
    for (const auto& [expr, may_be_member] : mentions[k].uses) {
      const std::string& name = expr->as<ast::Name>()->name;
      const auto defines = [&](const File& other) { return may_define(other.source.text, name); };
      const bool is_known = mentions[k].bound.contains(name) || Library::find_own(file, name) ||
                            e.library.find_standard(name, false) ||
                            std::ranges::count(primitives, name) > 0 ||
                            (statement.as<ast::Function>() == nullptr && kInDeclarations.contains(name)) ||
                            (may_be_member && std::ranges::any_of(e.library.files(), defines));
      if (!is_known) unknown.push_back(expr);
    }
  }
  return unknown;
}

}  // namespace bnm::elaborate
