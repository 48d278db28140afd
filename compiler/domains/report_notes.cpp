#include "compiler/domains/report_notes.h"

#include <algorithm>

#include "compiler/elaborate/calls.h"
#include "compiler/elaborate/convert.h"

namespace bnm::domains {
namespace {

using namespace elaborate;
using Path = std::vector<std::string>;

Path extended(Path path, const std::string& name) {
  path.push_back(name);
  return path;
}

const ast::Sweep* sweep_named(const ast::Statements& statements, const std::string& name) {
  for (const ast::Statement& statement : statements) {
    const auto* definition = statement.as<ast::Definition>();
    if (definition != nullptr && definition->binds && statement.name == name && definition->value)
      return definition->value->as<ast::Sweep>();
  }
  return nullptr;
}

// The sweep that the report is, or names in its experiment or its file.
const ast::Sweep* sweep_of(const File& file, const ast::Statement& report) {
  const ast::Expr& shown = *report.as<ast::Definition>()->value;
  const auto* name = shown.as<ast::Name>();
  if (name == nullptr) return shown.as<ast::Sweep>();
  for (const ast::Statement& statement : file.statements) {
    const auto* experiment = statement.as<ast::Experiment>();
    if (experiment == nullptr ||
        std::ranges::none_of(experiment->body, [&](const ast::Statement& line) { return &line == &report; }))
      continue;
    if (const ast::Sweep* sweep = sweep_named(experiment->body, name->name)) return sweep;
  }
  return sweep_named(file.statements, name->name);
}

void add_binders(Elaborator& e, const ast::Sweep& sweep, const Path& path, std::int64_t axis,
                 std::vector<Note>& notes) {
  for (const ast::Binder& binder : sweep.binders)
    notes.push_back({extended(path, binder.name), *Value(plain(e.ir.integer(axis++))).tensor()});
  for (const ast::Statement& statement : sweep.body) {
    if (const ast::Sweep* inner = sweep_named(sweep.body, statement.name))
      add_binders(e, *inner, extended(path, statement.name), axis, notes);
  }
}

void add_arrays(const Value& value, const Path& path, std::vector<Note>& arrays) {
  if (const Tensor* tensor = value.tensor()) arrays.push_back({path, *tensor});
  const Record* record = value.record();
  if (record == nullptr || record->find("_summary") != nullptr) return;
  for (const Field& field : record->fields) {
    if (!field.name.starts_with('_')) add_arrays(field.value, extended(path, field.name), arrays);
  }
}

// A tag of the first axis.
const Tensor* tag_of(const Note& array, std::string_view name) {
  const Value* tag = array.tensor.tags.empty() ? nullptr : array.tensor.tags[0].find(name);
  return tag != nullptr && tag->tensor() != nullptr && tag->tensor()->rank() == 1 ? tag->tensor() : nullptr;
}

// Nothing for a fit that holds no draws, as an exact one does not.
std::vector<Note> draws_of(Elaborator& e, const Record& fit) {
  std::vector<Note> draws;
  for (const Field& field : fit.fields) add_arrays(field.value, {}, draws);
  const auto tagged = [&](std::string_view tag) {
    return std::ranges::find_if(draws, [&](const Note& array) { return tag_of(array, tag) != nullptr; });
  };
  const bool is_weighted = tagged("weight") != draws.end();
  if (!is_weighted && tagged("chain") == draws.end()) return {};
  std::vector<Note> notes;
  add_arrays(call_with(e, *fit.find("_latents"), {}), {is_weighted ? "_points" : "_posterior"}, notes);
  if (is_weighted) {
    Path path{"_points", "weight"};
    while (std::ranges::count(notes, path, &Note::path) > 0) path.back() += '_';
    notes.push_back({path, *tag_of(*tagged("weight"), "weight")});
  } else if (const Value* stats = fit.find("stats"); stats != nullptr && stats->record() != nullptr) {
    // One number a draw. The rest is the sampler's working state, which may be vast.
    for (const Field& field : stats->record()->fields) {
      if (field.value.tensor() != nullptr && field.value.tensor()->rank() == 1 &&
          !field.name.starts_with('_'))
        add_arrays(field.value, {"_sample_stats", field.name}, notes);
    }
  }
  return notes;
}

}  // namespace

std::vector<Note> notes_on(Elaborator& e, const ast::Statement& report, const Value& value) {
  std::vector<Note> notes;
  const Record* record = value.record();
  if (record != nullptr && record->find("_latents") != nullptr) notes = draws_of(e, *record);
  std::vector<Note> arrays = notes;
  add_arrays(value, {}, arrays);
  for (Note& array : arrays) {
    array.path.insert(array.path.begin(), "_chain");
    if (const Tensor* chain = tag_of(array, "chain")) notes.push_back({array.path, *chain});
  }
  if (const ast::Sweep* sweep = sweep_of(*e.main_file, report)) add_binders(e, *sweep, {"_binder"}, 0, notes);
  return notes;
}

}  // namespace bnm::domains
