#include "experiments/math/subjects.hpp"

#include <filesystem>

#include "experiments/math/trace.hpp"
#include "experiments/math/true_function.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/text.hpp"

namespace ulplab::math {
namespace {

constexpr size_t expression_limit = 32;

void check_subjects(const Options& options) {
  const bool own = !options.expressions.empty() || !options.symbols.empty();
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw InputError(worded(message));
  };
  require(!options.all || (options.functions.empty() && !own), "name functions or give `all`, not both");
  require(!options.source || own, "`source` needs `function`, or an `expr` that calls into it");
  require(options.all || own || !options.functions.empty(),
          "name the functions, as in 'math sinf __sinf', or give `all` or `expr` instead; ulplab math --list "
          "shows them");
  require(options.symbols.empty() || options.source || options.library,
          "`function` names a function of `source` or `library`");
  require(options.symbols.empty() || options.reference,
          "`function` needs `ref`, to say what it should compute");
  require(!options.reference || own,
          "`ref` states the truth of `expr` or `function`; the catalogue's functions have their own");
  require(options.source || options.preprocessor.empty(), "-I and -D go with `source`");
  require(!options.native || (own && !options.library), "`native` goes with `expr` or `source`");
  require(!options.library || (!options.source && options.expressions.empty() && options.flags.empty() &&
                               !options.compare_flags),
          "`library` is compiled already, so it cannot go with `expr`, `source`, `flags` or `compare_flags`");
  if (options.expressions.size() + options.symbols.size() > expression_limit)
    throw InputError("one command takes at most {} of `expr` and `function`", expression_limit);
}

std::string source_path(const std::string& path) {
  std::error_code error;
  const std::string whole = std::filesystem::canonical(path, error);
  if (error || !std::filesystem::is_regular_file(whole))
    throw InputError("cannot read `source` '{}': {}", printable(path),
                     error ? error.message() : "it is not a file");
  if (whole.find_first_of("\"\n\r") != std::string::npos)
    throw InputError("`source` '{}': C cannot include a path with a quotation mark or a line break",
                     printable(path));
  return whole;
}

// A library does not say what its functions take, but a standard name does.
void check_signature(const Function& asked) {
  const auto known = std::ranges::find(catalogue(), asked.name, &Function::name);
  if (known == catalogue().end() ||
      (known->format == asked.format && arity(known->meaning) == arity(asked.meaning)))
    return;
  throw InputError("{} takes {} in {}, and `ref` and `format` would call it with {} in {}", asked.name,
                   counted(arity(known->meaning), "argument"), name_of(known->format), arity(asked.meaning),
                   name_of(asked.format));
}

// With --ref the compiler is the judge of the text, and the grammar only serves to show its steps.
std::optional<Parsed> own_meaning(const std::string& text, bool needed) {
  check_expression(text, "`expr`");
  try {
    return read_code(text);
  } catch (const InputError&) {
    if (needed) throw;
    return std::nullopt;
  }
}

std::vector<Subject> users_subjects(const Options& options, Format format) {
  if (format != f64 && format != f32 && (options.library || (format != f16 && format != bf16)))
    throw InputError("{} works in {}, not {}", worded(options.library ? "`library`" : "your own code"),
                     options.library ? "f64 or f32" : "f64, f32, f16 or bf16", name_of(format));
  if (options.native && format.bits() != 16) throw InputError("`native` goes with `format` f16 or bf16");
  const std::optional<Parsed> intended =
      options.reference ? std::optional(read_reference(*options.reference)) : std::nullopt;
  user::Code code{.format = format, .native = options.native, .preprocessor = options.preprocessor};
  Json shared = Json::object();
  if (options.reference) shared["ref"] = *options.reference;
  if (options.native) shared["native"] = true;
  if (options.source) {
    code.file = source_path(*options.source);
    shared["source"] = *options.source;
  }
  if (!options.preprocessor.empty()) shared["preprocessor"] = options.preprocessor;

  std::vector<Subject> subjects;
  const auto add = [&](const std::string& name, const char* key, std::optional<Parsed> parsed) {
    const Formula& truth = intended ? intended->formula : parsed.value().formula;
    Subject subject{.function = function_of(name, format, truth, mentions(code.expression, "y") ? 2 : 1),
                    .parsed = std::move(parsed),
                    .params = {{key, name}}};
    subject.params.update(shared);
    if (!options.library) subject.code = code;
    if (subject.code && subject.parsed && options.at)
      subject.code->parts = parts_to_trace(code.expression, *subject.parsed);
    const auto same = [&](const Subject& other) { return other.params == subject.params; };
    if (std::ranges::none_of(subjects, same)) subjects.push_back(std::move(subject));
  };
  for (const std::string& name : options.symbols) {
    check_expression(name, "`function`");
    code.option = "--function";
    code.expression = name + (intended && intended->formula.arity() == 2 ? "(x, y)" : "(x)");
    add(name, "function", std::nullopt);
    if (options.library) check_signature(subjects.back().function);
  }
  for (const std::string& text : options.expressions) {
    code.option = "--expr";
    code.expression = text;
    add(std::string(trimmed(text)), "expr", own_meaning(text, !intended));
  }
  return subjects;
}

// The options themselves come first. One that the user has set is not varied.
std::vector<std::vector<std::string>> flag_sets(const Options& options, bool on_gpu) {
  std::vector<std::vector<std::string>> sets{options.flags};
  if (!options.compare_flags) return sets;
  const auto stem = [](std::string_view flag) {
    return split(flag.substr(std::min(flag.size(), flag.find_first_not_of('-'))), '=')[0];
  };
  for (const char* flag : on_gpu ? std::vector{"--use_fast_math", "-ftz=true", "-prec-div=false",
                                               "-prec-sqrt=false", "-fmad=false"}
                                 : std::vector{"-ffast-math", "-ffp-contract=fast"}) {
    if (std::ranges::count(options.flags, stem(flag), stem) == 0)
      sets.emplace_back(options.flags).emplace_back(flag);
  }
  return sets;
}

}  // namespace

std::vector<Subject> chosen_subjects(const Options& options, const Settings& settings) {
  check_subjects(options);
  std::vector<Subject> plain;
  if (options.all || !options.functions.empty()) {
    for (Function& function : chosen_functions(options, settings.format))
      plain.push_back({std::move(function)});
  }
  if (!options.expressions.empty() || !options.symbols.empty())
    std::ranges::move(users_subjects(options, settings.format.value_or(f32)), std::back_inserter(plain));
  std::vector<Subject> subjects;
  for (Subject& subject : plain) {
    if (options.library) subject.params["library"] = *options.library;
    for (const auto& flags : flag_sets(options, settings.device.runs_cuda())) {
      subjects.push_back(subject);
      subjects.back().flags = flags;
      subjects.back().function = under_flags(subject.function, flags);
      if (!settings.device.runs_cuda()) subjects.back().function.bounds.clear();  // They are CUDA's.
    }
  }
  return subjects;
}

}  // namespace ulplab::math
