#include "agent/gpu/usage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.h"

namespace trimtab::agent {
namespace {

// An idle notebook's context, or a program that streams the screen, takes less: than this, or than a twentieth of a
// large card.
constexpr std::int64_t kIdleProcessMib = 1024;
constexpr std::int64_t kIdleProcessesToACard = 20;
// A desktop is mostly not listed. It may take a third of a card, within these bounds.
constexpr std::int64_t kLeastDesktopMib = 1536;
constexpr std::int64_t kMostDesktopMib = 4096;
// A MIG device has no desktop, and the driver itself takes less.
constexpr std::int64_t kIdleMigDeviceMib = 512;
// Nobody computes with less. The driver's own start-up shows as load on an empty card.
constexpr std::int64_t kLeastContextMib = 64;
constexpr std::int64_t kBusyPercent = 20;
// Where no listed process explains the load, it has to be more than drawing windows and playing video cause.
constexpr std::int64_t kBusyPercentUnlisted = 50;

// Other desktop programs pass by their small memory and load. Knowing these helps where figures are missing or large.
bool is_desktop_program(const GpuProcess& process) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Xorg",     "Xwayland",   "Xvnc",         "gnome-",         "kwin",   "plasmashell", "mutter",
       "cinnamon", "nautilus",   "xdg-desktop-", "snapd-desktop-", "nxnode", "dcvagent",    "rustdesk",
       "anydesk",  "TeamViewer", "sunshine",     "firefox",        "chrome", "chromium"});
  return std::ranges::any_of(kNames, [&](std::string_view name) { return process.name.starts_with(name); });
}

bool is_mps_server(const GpuProcess& process) { return process.name.starts_with("nvidia-cuda-mps"); }

std::string describe_process(const GpuProcess& process) {
  return fmt::format("process {}{}", process.pid, process.name.empty() ? "" : " (" + printable(process.name) + ")");
}

std::string format_mib(std::int64_t mib) { return format_bytes(mib * 1024 * 1024); }

// A device's processes, sorted by what they say about its use.
struct Occupancy {
  bool has_our_trial = false;
  const GpuProcess* largest_other = nullptr;  // of those that may be computing
  std::optional<std::int64_t> other_mib;      // the device's memory in use, less the desktop's and the caller's
};

Occupancy occupancy_of(const GpuDevice& device, bool given_to_ours) {
  using enum GpuProcess::Owner;
  Occupancy found{.has_our_trial = given_to_ours, .other_mib = device.used_mib};
  for (const GpuProcess& process : device.processes) {
    if (process.owner == kOurs || (process.owner == kUnknown && given_to_ours)) {
      found.has_our_trial = true;
    } else if (process.owner == kCaller || is_desktop_program(process)) {
      if (found.other_mib) *found.other_mib -= process.used_mib.value_or(0);
    } else if (!is_mps_server(process) &&
               (found.largest_other == nullptr || process.used_mib > found.largest_other->used_mib)) {
      found.largest_other = &process;
    }
  }
  return found;
}

// In exclusive mode any context keeps a trial out, unless it is that of an MPS server, which admits others.
std::string exclusive_user(const GpuDevice& device, bool given_to_ours) {
  if (!device.is_exclusive || given_to_ours || std::ranges::any_of(device.processes, is_mps_server)) return "";
  const auto other = std::ranges::find_if(
      device.processes, [](const GpuProcess& process) { return process.owner != GpuProcess::Owner::kOurs; });
  return other == device.processes.end() ? "" : describe_process(*other) + ", and its compute mode is exclusive";
}

// Judges by the device's own figures, which say nothing about others while one of our trials is on it.
std::string user_by_totals(const GpuDevice& device, const Occupancy& occupancy) {
  const GpuProcess* other = occupancy.largest_other;
  const auto mps_server = std::ranges::find_if(device.processes, is_mps_server);
  std::string user = "a process that is not listed";
  if (mps_server != device.processes.end()) user = "a client of " + describe_process(*mps_server);
  if (other != nullptr) user = describe_process(*other);

  const std::int64_t most_mib = device.is_mig()
                                    ? kIdleMigDeviceMib
                                    : std::clamp(device.total_mib.value_or(0) / 3, kLeastDesktopMib, kMostDesktopMib);
  if (occupancy.other_mib > most_mib) return fmt::format("{}, with over {} in use", user, format_mib(most_mib));
  const std::int64_t busy_percent = other != nullptr ? kBusyPercent : kBusyPercentUnlisted;
  const bool is_empty = device.processes.empty() && device.used_mib.value_or(kLeastContextMib) < kLeastContextMib;
  if (device.utilization_percent >= busy_percent && !is_empty) {
    return fmt::format("{}, at a load of {}% or more", user, busy_percent);
  }
  return "";
}

}  // namespace

std::string other_user_of(const GpuDevice& device, bool given_to_ours) {
  if (!device.closed_by.empty()) return "nobody, but " + device.closed_by;
  if (std::string user = exclusive_user(device, given_to_ours); !user.empty()) return user;
  const Occupancy occupancy = occupancy_of(device, given_to_ours);
  if (const GpuProcess* other = occupancy.largest_other) {
    const std::int64_t most_mib = std::max(kIdleProcessMib, device.total_mib.value_or(0) / kIdleProcessesToACard);
    if (other->used_mib > most_mib) {
      return fmt::format("{}, which holds over {}", describe_process(*other), format_mib(most_mib));
    }
    // Nothing can show that the process is idle. A MIG device never tells its load.
    const bool has_figures =
        other->used_mib || (!occupancy.has_our_trial && (device.used_mib || device.utilization_percent));
    if (device.is_mig() || !has_figures) return describe_process(*other);
  }
  return occupancy.has_our_trial ? "" : user_by_totals(device, occupancy);
}

bool has_other_process(const GpuDevice& device) {
  return std::ranges::any_of(device.processes, [](const GpuProcess& process) {
    return process.owner != GpuProcess::Owner::kOurs && !is_desktop_program(process) && !is_mps_server(process);
  });
}

std::string remark_on_free(const GpuDevice& device) {
  std::vector<std::string> names;
  for (const GpuProcess& process : device.processes) {
    if (process.owner == GpuProcess::Owner::kOther || is_desktop_program(process) || is_mps_server(process))
      names.push_back(describe_process(process));
  }
  if (!names.empty()) return "counts as free beside " + join(names, ", ");
  return device.used_mib || device.utilization_percent ? "" : "tells neither its memory nor its load";
}

}  // namespace trimtab::agent
