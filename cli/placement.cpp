#include "cli/placement.hpp"

#include <algorithm>

#include <sched.h>
#include <sys/utsname.h>

#include "lab/failure.hpp"

namespace ulplab::cli {
namespace {

struct Seat {
  utsname machine{};
  cpu_set_t cores{};

  [[nodiscard]] bool is_beside(const Seat& other) const {
    return std::string_view(machine.nodename) == other.machine.nodename;
  }
  [[nodiscard]] bool shares_cores(const Seat& other) const {
    cpu_set_t both;
    CPU_AND(&both, &cores, &other.cores);
    return is_beside(other) && CPU_COUNT(&both) > 0;
  }
};

void refuse_unlike_ranks(const Settings& settings) {
  Json own = new_record("math", settings).environment;
  own.erase("threads");
  const std::vector<std::string> all = settings.ranks->exchange(own.dump());
  const Json first = Json::parse(all[0]);
  for (const auto& [key, value] : own.items()) {
    if (value != first.value(key, Json()))
      throw MachineError(
          "one record needs ranks that are alike, and this has the {} {} where the first has {}", key,
          value.dump(), first.value(key, Json()).dump());
  }
}

}  // namespace

void place_rank(std::string request, Settings& settings) {
  Ranks& ranks = *settings.ranks;
  Seat own;
  uname(&own.machine);
  sched_getaffinity(0, sizeof(own.cores), &own.cores);
  int before = 0;  // On this machine.
  int sharing = 0;
  for (size_t k = 0; const std::vector<Seat>& seat : ranks.gather<Seat>({&own, 1})) {
    before += static_cast<int>(k++ < ranks.index() && own.is_beside(seat[0]));
    sharing += static_cast<int>(own.shares_cores(seat[0]));
  }
  if (std::getenv("OMP_NUM_THREADS") == nullptr && sharing > 0)
    settings.threads = std::max(1, CPU_COUNT(&own.cores) / sharing);
  if (request == "auto" || request == "gpu") {
    if (const int count = count_gpus().count; count > 1) request = fmt::format("gpu:{}", before % count);
  }
  settings.device = select_device(request);
  refuse_unlike_ranks(settings);
}

}  // namespace ulplab::cli
