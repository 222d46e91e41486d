#include "experiments/judge/suspects.hpp"

namespace ulplab::judge {
namespace {

// Over those of the reference's inputs that it names. An operation's are in lower case there.
Options formula_of(const std::string& text, const Options& options, const Question& question) {
  std::string spaced = text;
  std::ranges::replace_if(spaced, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  const std::vector<std::string_view> words = split(spaced, ' ');
  Options own{.operation = "formula", .choices = {{"ref", text}}};
  std::vector<std::string> known;
  for (size_t i = 0; const LabelledArray& input : question.inputs) {
    known.push_back(check(options).inputs.empty() ? input.label : lowercase(input.label));
    Input given = options.inputs[i++];
    given.tensor.shape = input.shape;
    if (std::ranges::count(words, known.back()) == 0) continue;
    own.labels.push_back(known.back());
    own.inputs.push_back(std::move(given));
  }
  if (own.inputs.empty()) throw InputError("it uses none of the inputs, which are {}", listed(known));
  return own;
}

}  // namespace

PosedSuspects::PosedSuspects(const Options& options, const Question& question, const Problem& reference) {
  const Json given = question.choices.value("suspects", Json::object());
  for (size_t traced = 0; const auto& [name, text] : given.items()) {
    try {
      add(name, text.is_null() ? options.traced_suspects.at(traced++) : formula_of(text, options, question),
          question, reference);
    } catch (const InputError& error) {
      throw InputError("in the suspect {}: {}", in_quotes(name), error.worded());
    }
  }
}

void PosedSuspects::add(const std::string& name, const Options& own, const Question& question,
                        const Problem& reference) {
  if (reference.written() == nullptr) throw InputError("this operation takes none");
  Settings on_host = question.settings;
  on_host.device = {};
  Question& asked = setups_.emplace_back(set_up(own, on_host)).question;
  asked.subjects = question.subjects;
  const Problem& problem = *problems_.emplace_back(check(own).problem_for(asked));
  if (problem.shapes.size() != reference.shapes.size())
    throw InputError("it gives {}, and the reference {}", counted(problem.shapes.size(), "result"),
                     reference.shapes.size());
  for (size_t k = 0; k < problem.shapes.size(); ++k) {
    if (!same_places(problem.shapes[k], reference.shapes[k]))
      throw InputError("the shapes do not fit: it gives {}, and the reference {}",
                       shape_text(problem.shapes[k]), shape_text(reference.shapes[k]));
    if (const Steps steps = problem.steps(k); !steps.opaque.empty())
      throw InputError("its step {} has no error model", in_quotes(steps.opaque[0]));
  }
  suspects.push_back({name, &problem});
}

}  // namespace ulplab::judge
