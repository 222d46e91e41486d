#include "cli/experiment.hpp"
#include "experiments/ieee/ieee.hpp"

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
             &options_.words},
            {"--bits", "", "With show: VALUE is a bit pattern", &options_.bits},
            {"--saturate", "", "With show: overflow gives the largest finite value", &options_.saturate}};
  }

  [[nodiscard]] std::span<const NamedFormat> accepted_formats() const override { return all_formats; }

  [[nodiscard]] Record run(const Settings& settings) const override { return ieee::run(options_, settings); }

 private:
  ieee::Options options_;
};

}  // namespace

std::unique_ptr<Command> ieee_command() { return std::make_unique<IeeeCommand>(); }

}  // namespace ulplab::cli
