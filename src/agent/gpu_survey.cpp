#include "agent/gpu_survey.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "agent/report_line.h"
#include "agent/trial_setup.h"
#include "core/error.h"
#include "core/text.h"
#include "os/file.h"
#include "os/process.h"
#include "os/process_table.h"

namespace trimtab::agent {
namespace {

using Owner = GpuSurvey::User::Owner;

// Without persistence mode, the driver takes seconds to wake each card.
constexpr Millis kTimeout = 20'000;
constexpr const char* kCsv = "--format=csv,noheader,nounits";

class NvidiaSmi {
 public:
  explicit NvidiaSmi(const std::vector<std::string>& env) : env_(env) {
    for (const std::string& folder : split(find_variable(env, "PATH").value_or("/usr/bin"), ':')) {
      path_ = folder + "/nvidia-smi";
      if (os::is_file(path_) && access(path_.c_str(), X_OK) == 0) return;
    }
    throw InputError("nvidia-smi is not on the PATH");
  }

  // The lines of its output. Throws InputError and os::Error.
  [[nodiscard]] std::vector<std::string> ask(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), path_);
    const os::Captured result = os::run_program({.argv = std::move(arguments), .env = env_}, kTimeout);
    if (result.timed_out) throw InputError("nvidia-smi gave no answer within " + format_duration(kTimeout));
    if (!result.succeeded()) throw InputError("nvidia-smi failed with " + excerpt(trim(result.output + result.errors)));
    return split(result.output, '\n');
  }

  // For what some cards and drivers do not tell.
  [[nodiscard]] std::vector<std::string> ask_if_able(std::vector<std::string> arguments) const {
    try {
      return ask(std::move(arguments));
    } catch (const InputError&) {
      return {};
    }
  }

 private:
  std::vector<std::string> env_;
  std::string path_;
};

// At least `count` fields.
std::vector<std::string> csv_fields(const std::string& line, std::size_t count) {
  std::vector<std::string> fields = split(line, ',');
  for (std::string& field : fields) field = std::string(trim(field));
  fields.resize(std::max(fields.size(), count));
  return fields;
}

bool sees_host_pids() {
  constexpr ino_t kInitialPidNamespace = 0xEFFFFFFC;  // fixed in the kernel
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == kInitialPidNamespace;
}

Owner owner_of(int pid, const std::string& name, const std::string& owner_mark) {
  const auto process = os::find_process(pid);
  if (!process) return Owner::kUnknown;
  if (!owner_mark.empty()) {
    for (auto ancestor = process; ancestor; ancestor = os::find_process(ancestor->parent)) {
      if (ancestor->id.pid == getpid() || os::started_with_variable(ancestor->id.pid, owner_mark)) return Owner::kOurs;
    }
  }
  return sees_host_pids() || name.starts_with(process->name) ? Owner::kOther : Owner::kUnknown;
}

// "GPU-5c89852c-..., 4242, /usr/bin/python3"
void add_user(const std::string& line, const std::string& owner_mark, GpuSurvey& survey) {
  const std::vector<std::string> fields = csv_fields(line, 3);
  const auto card = std::ranges::find(survey.cards, fields[0], &GpuSurvey::Card::uuid);
  const auto pid = parse_integer(fields[1]);
  if (card == survey.cards.end() || !pid) return;
  const std::string name = fields[2].starts_with('[') ? "" : os::file_name(fields[2]);  // "[Not Found]"
  card->users.push_back({.description = "process " + fields[1] + (name.empty() ? "" : " (" + printable(name) + ")"),
                         .owner = owner_of(static_cast<int>(*pid), name, owner_mark)});
}

// "GPU 0: NVIDIA A100 (UUID: GPU-...)", then for each of its parts "  MIG 1g.5gb  Device  0: (UUID: MIG-...)".
void add_mig_devices(const std::vector<std::string>& lines, GpuSurvey& survey) {
  constexpr std::string_view kLabel = "(UUID: ";
  auto card = survey.cards.end();
  for (const std::string& line : lines) {
    const std::size_t label = line.rfind(kLabel);
    if (label == std::string::npos) continue;
    const std::string uuid = split(line.substr(label + kLabel.size()) + ")", ')').front();
    if (!uuid.starts_with("MIG-")) {
      card = std::ranges::find(survey.cards, uuid, &GpuSurvey::Card::uuid);
    } else if (card != survey.cards.end()) {
      card->mig_devices.push_back(uuid);
    }
  }
}

}  // namespace

GpuSurvey survey_gpus(const std::vector<std::string>& env, const std::string& owner_mark) {
  GpuSurvey survey;
  try {
    const NvidiaSmi smi(env);
    for (const std::string& line : smi.ask({"--query-gpu=index,uuid,memory.used,memory.total", kCsv})) {
      const std::vector<std::string> fields = csv_fields(line, 4);
      if (!parse_integer(fields[0])) continue;  // a warning
      survey.cards.push_back({.index = fields[0],
                              .uuid = fields[1],
                              .used_mib = parse_integer(fields[2]).value_or(0),  // or "[N/A]"
                              .total_mib = parse_integer(fields[3]).value_or(0)});
    }
    if (survey.cards.empty()) return {.failure = "nvidia-smi lists no GPU"};
    for (const std::string& line : smi.ask_if_able({"--query-compute-apps=gpu_uuid,pid,process_name", kCsv})) {
      add_user(line, owner_mark, survey);
    }
    add_mig_devices(smi.ask_if_able({"-L"}), survey);
  } catch (const std::runtime_error& error) {
    return {.failure = error.what()};
  }
  return survey;
}

}  // namespace trimtab::agent
