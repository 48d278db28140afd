#include "compiler/domains/model.h"

#include "compiler/domains/level.h"
#include "compiler/domains/trace.h"
#include "compiler/elaborate/convert.h"

namespace bnm::domains {
namespace {

using namespace elaborate;

// The members that stdlib/flat_view.bnm gives, as the fields of `_flat_view(p)`.
constexpr std::array kFlatView{"dim",       "init",      "sites",       "init_sites", "logp",        "grad",
                               "logp_grad", "constrain", "unconstrain", "score",      "conditional", "flat"};
// And those that stdlib/models.bnm gives, as `_model_NAME(p, ...)`.
constexpr std::array kAsDistribution{"draw", "logpdf"};

bool is_among(const auto& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

class Model : public Object {
 public:
  Model(const Elaborator& e, ModelInstance made)
      : Object(e), instance(std::move(made)), made_in_(e.context), block_(e.ir.block()) {}

  [[nodiscard]] std::string kind() const override { return "model"; }
  [[nodiscard]] std::string name() const override { return instance.declaration->name; }

  [[nodiscard]] std::vector<std::string> field_names() const override {
    std::vector<std::string> names{"given", "trace", "observed", "unconditioned", "hidden_parameters"};
    names.insert(names.end(), kFlatView.begin(), kFlatView.end());
    names.insert(names.end(), kAsDistribution.begin(), kAsDistribution.end());
    for (const ast::Parameter& parameter : syntax().parameters) names.push_back(parameter.name);
    return names;
  }

  Value field(Elaborator& e, const std::string& name) const override {
    if (name == "observed") return instance.observed;
    if (name == "unconditioned")
      return std::make_shared<Model>(e, ModelInstance{instance.declaration, instance.scope});
    if (name == "hidden_parameters") return make_strings(e, hidden_parameters());
    if (name == "flat") return flat_view(e);
    if (is_among(kFlatView, name)) return field_of(e, flat_view(e), name);
    if (std::optional<Value> member = method(e, name)) return *member;
    return *instance.scope.find(name).value().value;
  }

  std::optional<Value> method(Elaborator& e, const std::string& name) const override {
    const auto self = std::static_pointer_cast<const Model>(shared_from_this());
    const auto function = [&](Native body) { return make_function(e, name, std::move(body)); };
    if (name == "given")
      return function([self](Elaborator& e, const Arguments& given) { return self->condition(e, given); });
    if (name == "trace") {
      return function([self](Elaborator& e, const Arguments& given) {
        const Matched matched =
            match_arguments(e, "trace", std::vector<Formal>{{"state", true}, {"visit", true}}, given);
        return trace(e, self, matched[0].value().value, matched[1].value().value);
      });
    }
    if (is_among(kAsDistribution, name)) {
      return function([self, name](Elaborator& e, const Arguments& given) {
        std::vector<Value> values{self};
        for (const Argument& argument : given) values.push_back(argument.value);
        return call_standard(e, "_model_" + name, values);
      });
    }
    if (!is_among(kFlatView, name) || name == "dim" || name == "sites" || name == "flat") return std::nullopt;
    return function([self, name](Elaborator& e, const Arguments& given) {
      return call_member(e, self->flat_view(e), name, given);
    });
  }

  ModelInstance instance;

 private:
  [[nodiscard]] const ast::Declaration& syntax() const {
    return *instance.declaration->as<ast::Declaration>();
  }

  // The parameters whose names a `~` statement takes for its own.
  [[nodiscard]] std::vector<std::string> hidden_parameters() const {
    std::vector<std::string> names;
    for (const ast::Statement& member : syntax().members) {
      if (is_random(member) &&
          std::ranges::count(syntax().parameters, member.name, &ast::Parameter::name) > 0)
        names.push_back(member.name);
    }
    return names;
  }

  // Made once, where the model was, so that every use shares its layout and the work on its data.
  Value flat_view(Elaborator& e) const {
    if (flat_view_.is_none()) {
      const ir::Builder::Inside inside(e.ir, block_);
      const Saved context(e.context, made_in_);
      flat_view_ = call_standard(e, "_flat_view", {shared_from_this()});
      // The view holds the model, and neither would then be freed.
      e.kept.emplace_back(nullptr, [this, self = shared_from_this()](void*) { flat_view_ = {}; });
    }
    return flat_view_;
  }

  void observe(Elaborator& e, const std::string& variable, const Value& value, Record& observed) const {
    require_random(e, *instance.declaration, variable);
    if (value.record() == nullptr) as_number(e, value, "an observation");
    observed.set(variable, value);
  }

  // `given (y = data)`, or `given (record)` for each of its fields.
  Value condition(Elaborator& e, const Arguments& given) const {
    ModelInstance conditioned = instance;
    for (const Argument& argument : given) {
      const Elaborator::At at(e, argument.span.source != nullptr ? argument.span : e.context.blame);
      if (!argument.name.empty()) {
        observe(e, argument.name, argument.value, conditioned.observed);
        continue;
      }
      for (const Field& field : as_record(e, argument.value, "an observation without a name").fields) {
        observe(e, field.name, field.value, conditioned.observed);
      }
    }
    return std::make_shared<Model>(e, std::move(conditioned));
  }

  Context made_in_;
  ir::Block* block_;
  mutable Value flat_view_;
};

}  // namespace

Value make_model(Elaborator& e, const ast::Statement& declaration, const Scope& scope,
                 const Arguments& arguments) {
  const ast::Declaration& syntax = *declaration.as<ast::Declaration>();
  const Matched matched = match_arguments(e, declaration.name, syntax.parameters, arguments);
  return std::make_shared<Model>(
      e, ModelInstance{&declaration,
                       bind_parameters(e, syntax.parameters, matched, within(syntax, scope), Fit::Leading)});
}

const ModelInstance* as_model(const Value& value) {
  const auto* model = dynamic_cast<const Model*>(value.object());
  return model != nullptr ? &model->instance : nullptr;
}

}  // namespace bnm::domains
