#include "cli/experiment.hpp"
#include "experiments/ieee/explain.hpp"
#include "experiments/ieee/ieee.hpp"
#include "lab/failure.hpp"

namespace ulplab::cli {
namespace {

class IeeeCommand final : public Experiment {
 public:
  IeeeCommand()
      : Experiment({"ieee", "Check the device's arithmetic against IEEE 754, and explain formats and numbers",
                    "  ulplab ieee\n"
                    "  ulplab ieee conversions behaviour\n"
                    "  ulplab ieee formats\n"
                    "  ulplab ieee show 0.1\n"
                    "  ulplab ieee show 465 --format e4m3 --saturate\n"
                    "  ulplab ieee show --bits 0x3f80 --format bf16"}) {}

  std::vector<Option> own_options() override {
    return {{"what", "WORD", "formats; show VALUE; or some of the checks " + listed(ieee::group_names()),
             &words_},
            {"--bits", "", "With show: VALUE is a bit pattern", &bits_},
            {"--saturate", "", "With show: overflow gives the largest finite value", &saturate_}};
  }

  [[nodiscard]] std::span<const NamedFormat> accepted_formats() const override { return all_formats; }

  [[nodiscard]] Record run(const Settings& settings) const override {
    if (!words_.empty() && words_[0] == "show") {
      if (words_.size() != 2) throw InputError("show takes one value, as in 'ieee show 0.1'");
      if (bits_ && saturate_)
        throw InputError("a bit pattern is not rounded, so --saturate cannot go with --bits");
      return bits_ ? ieee::show_bits(words_[1], settings)
                   : ieee::show_value(std::string(trimmed(words_[1])), saturate_, settings);
    }
    if (bits_ || saturate_) throw InputError("--bits and --saturate go with 'ieee show VALUE'");
    if (words_ == std::vector<std::string>{"formats"}) return ieee::describe_formats(settings);
    std::vector<std::string> choices = ieee::group_names();
    choices.insert(choices.end(), {"formats", "show"});
    for (const std::string& word : items_of(words_)) choose("check", word, choices);
    return ieee::run(items_of(words_), settings);
  }

 private:
  std::vector<std::string> words_;
  bool bits_ = false;
  bool saturate_ = false;
};

}  // namespace

std::unique_ptr<Command> ieee_command() { return std::make_unique<IeeeCommand>(); }

}  // namespace ulplab::cli
