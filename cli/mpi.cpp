#include "cli/mpi.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "lab/failure.hpp"
#include "lab/files.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"

namespace ulplab::cli {
namespace {

// What a launcher tells its ranks of their number, and the libraries that go with it.
struct Launcher {
  const char* variable;
  std::vector<const char*> libraries;
};

std::optional<Launcher> launcher() {
  const char* const open_mpi = "libmpi.so.40";
  for (const Launcher& own :
       {Launcher{"OMPI_COMM_WORLD_SIZE", {open_mpi}},
        Launcher{"PMI_SIZE", {"libmpi.so.12", "libmpich.so.12", open_mpi}},
        Launcher{"SLURM_STEP_NUM_TASKS", {open_mpi, "libmpi.so.12", "libmpich.so.12"}}}) {
    if (std::getenv(own.variable) != nullptr) return own;
  }
  return std::nullopt;
}

// A rank can join only once, and a script that is a rank may run any number of programs, or none.
bool is_started_by_a_rank(const Launcher& launcher) {
  const std::string environment = '\0' + file_bytes(fmt::format("/proc/{}/environ", getppid()));
  return environment.find('\0' + std::string(launcher.variable) + '=') != std::string::npos;
}

void* load_mpi(const Launcher& launcher) {
  const char* const named = std::getenv("ULPLAB_MPI");
  for (const char* name : named != nullptr ? std::vector{named} : launcher.libraries) {
    // Open MPI's own plugins need its symbols.
    if (void* const library = dlopen(name, RTLD_NOW | RTLD_GLOBAL)) return library;
  }
  return nullptr;
}

// Open MPI's handles are addresses, and those of MPICH and its kin are integers.
template <class Handle>
class Mpi final : public LaunchedRanks {
 public:
  Mpi(void* library, Handle world, Handle byte) : library_(library), world_(world), byte_(byte) {
    constexpr int funneled = 1;  // There are other threads, and they do not call it.
    int provided = 0;
    call("MPI_Init_thread", nullptr, nullptr, funneled, &provided);
    call("MPI_Comm_rank", world_, &index_);
    call("MPI_Comm_size", world_, &count_);
  }
  Mpi(const Mpi&) = delete;
  Mpi& operator=(const Mpi&) = delete;
  ~Mpi() override { reinterpret_cast<int (*)()>(dlsym(library_, "MPI_Finalize"))(); }

  [[nodiscard]] size_t index() const override { return index_; }
  [[nodiscard]] size_t count() const override { return count_; }

  std::vector<std::string> exchange(std::string own) override {
    const std::vector<i64> lengths = lengths_beside(std::ssize(own));
    if (std::ranges::count(lengths, failed) > 0) throw OtherRankFailed();
    const i64 total = std::reduce(lengths.begin(), lengths.end());
    if (total > INT_MAX) throw MachineError("the ranks have more than 2 GiB to tell each other");
    const std::vector<int> sizes(lengths.begin(), lengths.end());
    std::vector<int> starts(count_);
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    std::string all(total, '\0');
    call("MPI_Allgatherv", own.data(), sizes[index_], byte_, all.data(), sizes.data(), starts.data(), byte_,
         world_);
    std::vector<std::string> parts(count_);
    for (int k = 0; k < count_; ++k) parts[k] = all.substr(starts[k], sizes[k]);
    return parts;
  }

  bool fail() override {
    const std::vector<i64> lengths = lengths_beside(failed);
    return std::ranges::find(lengths, failed) - lengths.begin() == index_;
  }

 private:
  static constexpr i64 failed = -1;

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    void* const address = dlsym(library_, name);
    if (address == nullptr || reinterpret_cast<int (*)(Arguments...)>(address)(arguments...) != 0)
      throw MachineError("{} failed", name);
  }

  [[nodiscard]] std::vector<i64> lengths_beside(i64 own) const {
    constexpr int bytes = sizeof(own);
    std::vector<i64> lengths(count_);
    call("MPI_Allgather", &own, bytes, byte_, lengths.data(), bytes, byte_, world_);
    return lengths;
  }

  void* library_;
  Handle world_;
  Handle byte_;
  int index_ = 0;
  int count_ = 1;
};

std::unique_ptr<LaunchedRanks> start_mpi(void* library) {
  if (const void* const world = dlsym(library, "ompi_mpi_comm_world"))
    return std::make_unique<Mpi<const void*>>(library, world, dlsym(library, "ompi_mpi_byte"));
  // MPI_COMM_WORLD and MPI_BYTE, as the MPICH ABI fixes them.
  return std::make_unique<Mpi<int>>(library, 0x44000000, 0x4c00010d);
}

}  // namespace

std::unique_ptr<LaunchedRanks> join_ranks(const std::string& mode,
                                          const std::vector<std::string>& arguments) {
  choose("--mpi", mode, std::vector<std::string>{"auto", "on", "off"});
  const std::optional<Launcher> found = launcher();
  if (mode == "off" || !found || (mode == "auto" && is_started_by_a_rank(*found))) return nullptr;
  const u64 launched = parse_count(found->variable, std::getenv(found->variable));
  if (launched < 2) return nullptr;
  const auto stay_alone = [&](const std::string& cause) {
    if (mode == "on") throw MachineError("{}", cause);
    fmt::print(stderr, "ulplab: each of the {} ranks runs by itself, since {}\n", launched, cause);
    return nullptr;
  };
  void* const library = load_mpi(*found);
  if (library == nullptr) return stay_alone("no MPI library was found; name one in ULPLAB_MPI");
  std::unique_ptr<LaunchedRanks> ranks = start_mpi(library);
  if (ranks->count() != launched)
    return stay_alone(
        "the MPI library is not that of the launcher; name that in ULPLAB_MPI, or give srun --mpi=pmix");
  const std::vector<std::string> commands =
      ranks->exchange(fmt::to_string(fmt::join(arguments, std::string_view("\0", 1))));
  if (std::ranges::count(commands, commands[0]) < std::ssize(commands))
    return stay_alone("their arguments differ");
  return ranks;
}

}  // namespace ulplab::cli
