#include "cli/arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "experiments/settings.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::cli {
namespace {

// CLI11 would take -inf, -.5 or -@f32 for an option, and would split [1, 2] among
// the judge's inputs, so these travel behind a mark.
constexpr char value_mark = '\x01';

std::string marked(bool of_judge, const std::string& argument) {
  const bool value =
      argument.starts_with('-') && (is_number(split(argument, ',')[0]) || argument.find_first_of("@:") == 1);
  return value || (of_judge && argument.starts_with('[')) ? value_mark + argument : argument;
}

void declare(CLI::App& app, const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag(option.name, **flag, option.help);
    return;
  }
  const auto store = [name = option.name, target = option.target](CLI::results_t values) {
    for (std::string& value : values) value.erase(0, value.starts_with(value_mark) ? 1 : 0);
    if (auto* const* list = std::get_if<std::vector<std::string>*>(&target)) **list = values;
    if (auto* const* single = std::get_if<std::optional<std::string>*>(&target)) **single = values.back();
    if (const auto* items = std::get_if<Items>(&target)) *items->target = items_of(values);
    if (auto* const* count = std::get_if<u64*>(&target)) **count = parse_count(name, values.back());
    if (auto* const* count = std::get_if<std::optional<u64>*>(&target))
      **count = parse_count(name, values.back());
    if (auto* const* limit = std::get_if<std::optional<double>*>(&target))
      **limit = parse_limit(name, values.back());
    return true;
  };
  CLI::Option* declared = app.add_option(option.name, store, option.help)->type_name(option.value);
  if (!std::holds_alternative<std::vector<std::string>*>(option.target) &&
      !std::holds_alternative<Items>(option.target))
    return;
  if (option.name.starts_with('-')) {
    declared->take_all();
  } else {
    declared->expected(0, -1)->allow_extra_args();
  }
}

}  // namespace

double parse_limit(std::string_view option, const std::string& text) {
  const auto parsed = parse_number(text.starts_with("2^") ? "0x1p" + text.substr(2) : text, f64);
  if (!parsed || !(parsed->value >= 0))
    throw InputError("{} needs a number that is not negative, such as 0.5, 1e-6 or 2^-21, not {}", option,
                     in_quotes(text));
  return parsed->value;
}

Command* parse_arguments(const std::vector<std::string>& arguments,
                         std::span<const std::unique_ptr<Command>> commands) {
  CLI::App app("How wrong a floating-point result is, where, and why.", "ulplab");
  const std::string version = std::string("ulplab " ULPLAB_VERSION " (") + source_commit() + ")";
  app.set_version_flag("--version", version);
  app.footer("Examples:\n  ulplab math sinf __sinf\n  ulplab sum '[1e8, 1, -1e8]'\n  ulplab lu --help");
  app.require_subcommand(1);
  app.get_formatter()->column_width(26);
  std::vector<std::string> names;
  for (const auto& command : commands) {
    const Help& help = command->help;
    CLI::App* parser = app.add_subcommand(help.name, help.summary)->footer("Examples:\n" + help.examples);
    for (const Option& option : command->options()) declare(*parser, option);
    parser->set_version_flag("--version", version);
    names.push_back(help.name);
  }
  if (!arguments.empty() && !arguments[0].starts_with('-')) choose("command", arguments[0], names);
  try {
    std::vector<std::string> reversed;
    std::ranges::transform(arguments, std::back_inserter(reversed),
                           std::bind_front(marked, !arguments.empty() && arguments[0] == "judge"));
    std::ranges::reverse(reversed);
    app.parse(reversed);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    std::string message = error.what();
    std::erase(message, value_mark);
    throw InputError("{}; --help shows the usage", printable(message));
  }
  return commands[choose("command", app.get_subcommands()[0]->get_name(), names)].get();
}

}  // namespace ulplab::cli
