#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace trimtab::agent {

// Whose tools and variables apply to a host's cards.
enum class GpuVendor : std::uint8_t { kNvidia, kAmd };

// A process that the vendor's tool lists on a device.
struct GpuProcess {
  // In a container the tools give the host's pids, so most processes cannot be told from our own trials.
  // kCaller is the Python process that waits in `tune` for this sweep.
  enum class Owner : std::uint8_t { kOurs, kCaller, kOther, kUnknown };

  int pid = 0;
  std::string name;  // of its program, without the folder; empty when the tool does not tell
  std::optional<std::int64_t> used_mib;
  Owner owner = Owner::kUnknown;
};

// A card, or a MIG device. A figure that the tool does not tell is nullopt.
struct GpuDevice {
  std::string index;  // nvidia-smi's, or the number that ROCR_VISIBLE_DEVICES takes; empty for a MIG device
  std::string uuid;
  std::string legacy_name;  // of a MIG device: "MIG-GPU-UUID/1/0"
  std::string model;
  std::optional<std::int64_t> used_mib;
  std::optional<std::int64_t> total_mib;
  std::optional<std::int64_t> utilization_percent;
  bool is_exclusive = false;  // its compute mode admits only one process
  std::string closed_by;      // a setting under which nothing can compute on it
  std::vector<GpuProcess> processes;
  std::vector<GpuDevice> mig_devices;  // a card that is divided can only be used through these

  [[nodiscard]] bool is_mig() const { return index.empty(); }
};

// What the vendor's tool says about this host's cards.
struct GpuSurvey {
  GpuVendor vendor = GpuVendor::kNvidia;
  std::string tool;  // the program that answered
  std::vector<GpuDevice> cards;
  // The cards' UUIDs in CUDA's default order, which is asked for only where it matters. Empty if CUDA did not answer.
  std::optional<std::vector<std::string>> cuda_order;
  std::string failure;  // why there is no answer
};

// Runs nvidia-smi, amd-smi or rocm-smi under `env`, which blocks for a bounded time. Trials are known by `owner_mark`.
// The vendor and CUDA's order are taken from `earlier`, if that has an answer.
GpuSurvey survey_gpus(const std::vector<std::string>& env, const std::string& owner_mark,
                      const std::optional<GpuSurvey>& earlier = std::nullopt);

// Judges by device files, installed tools and variables, without running anything.
GpuVendor guess_gpu_vendor(const std::vector<std::string>& env);

}  // namespace trimtab::agent
