#include "agent/host.h"

#include <algorithm>

#include "agent/leftovers.h"
#include "agent/trial_setup.h"
#include "core/json.h"
#include "os/capacity.h"
#include "os/process.h"

namespace trimtab::agent {
namespace {

using Card = GpuSurvey::Card;
using Owner = GpuSurvey::User::Owner;

constexpr Millis kProbeEvery = 3000;
// The driver lists a process, and counts its memory, for a moment after it has gone.
constexpr Millis kDriverLag = 2000;

// CUDA takes an index, a UUID or the start of one.
const Card* card_named(const GpuSurvey& survey, const std::string& id) {
  const auto found = std::ranges::find_if(survey.cards, [&](const Card& card) {
    return card.index == id || (id.starts_with("GPU-") && card.uuid.starts_with(id));
  });
  return found == survey.cards.end() ? nullptr : &*found;
}

// As in CUDA, the list ends at a negative number. "NoDevFiles" is Slurm's word for none.
std::vector<std::string> ids_in(const std::vector<std::string>& entries) {
  std::vector<std::string> ids;
  for (const std::string& entry : entries) {
    const std::string id(trim(entry));
    if (id.starts_with('-') || id == "NoDevFiles") break;
    if (!id.empty() && std::ranges::find(ids, id) == ids.end()) ids.push_back(id);
  }
  return ids;
}

struct GpuList {
  std::vector<std::string> ids;
  std::string note;
  bool known = true;  // false when nothing tells which GPUs there are
};

GpuList visible_gpus(const std::vector<std::string>& env, const GpuSurvey& survey) {
  if (const auto variable = find_variable(env, "CUDA_VISIBLE_DEVICES")) {
    GpuList list{.ids = ids_in(split(*variable, ',')),
                 .note = "CUDA_VISIBLE_DEVICES is '" + printable(*variable) + "'"};
    if (list.ids.empty()) list.note += ", which hides every GPU";
    return list;
  }
  if (!survey.failure.empty())
    return {.note = survey.failure + ", and CUDA_VISIBLE_DEVICES is not set", .known = false};
  GpuList list{.note = "as nvidia-smi lists them"};
  for (const Card& card : survey.cards) {
    if (card.mig_devices.empty()) list.ids.push_back(card.index);
    list.ids.insert(list.ids.end(), card.mig_devices.begin(), card.mig_devices.end());
  }
  return list;
}

GpuList chosen_gpus(const GpuList& visible, const Value& option, const GpuSurvey& survey) {
  if (option.is_null()) return visible;
  std::vector<std::string> wanted;
  for (const Value& item : option.items()) wanted.push_back(to_text(item));
  GpuList list{.note = "executor.gpus is [" + printable(join(wanted, ", ")) + "]"};
  for (const std::string& id : ids_in(wanted)) {
    const Card* card = card_named(survey, id);
    const auto same = std::ranges::find_if(visible.ids, [&](const std::string& other) {
      return other == id || (card != nullptr && card == card_named(survey, other));
    });
    if (same != visible.ids.end() || !visible.known) {
      list.ids.push_back(visible.known ? *same : id);
    } else {
      list.note +=
          "; '" + printable(id) + "' is not among [" + printable(join(visible.ids, ", ")) + "] (" + visible.note + ")";
    }
  }
  list.ids = ids_in(list.ids);
  return list;
}

std::string other_user(const Card& card, bool given_to_ours) {
  for (const GpuSurvey::User& user : card.users) {
    if (user.owner == Owner::kOther || (user.owner == Owner::kUnknown && !given_to_ours)) return user.description;
  }
  // Other containers' processes are not listed at all. A desktop takes less than this.
  const bool much_in_use = card.used_mib > std::max<std::int64_t>(1024, card.total_mib / 10);
  return much_in_use && card.users.empty() && !given_to_ours
             ? "a process that nvidia-smi does not list (its memory is in use)"
             : "";
}

}  // namespace

HostFacts describe_host(const wire::Hello& hello, const std::optional<GpuSurvey>& survey,
                        const std::set<std::string>& own_gpus) {
  const os::Capacity capacity = os::usable_capacity();
  HostFacts host{.name = os::host_name(),
                 .cpus = hello.options["cpus"].maybe_number().value_or(capacity.cpus),
                 .memory_bytes = capacity.memory_bytes,
                 .gpu_note = "not looked for, since no trial asks for one"};
  if (!survey) return host;
  const GpuList list = chosen_gpus(visible_gpus(hello.env, *survey), hello.options["gpus"], *survey);
  host.gpu_note = list.note;
  for (const std::string& id : list.ids) {
    const Card* card = hello.options["use_busy_gpus"].is_true() ? nullptr : card_named(*survey, id);
    host.gpus.push_back({.id = id, .used_by = card == nullptr ? "" : other_user(*card, own_gpus.contains(id))});
  }
  return host;
}

HostMonitor::HostMonitor(os::EventLoop& loop, os::WorkerPool& workers, OwnGpus own_gpus)
    : workers_(&workers), own_gpus_(std::move(own_gpus)), next_probe_(loop) {}

void HostMonitor::start(wire::Hello hello, std::function<void(const HostFacts&)> on_facts) {
  stop();
  hello_ = std::move(hello);
  on_facts_ = std::move(on_facts);
  if (hello_.want_gpus) {
    probe();
  } else {
    publish(describe_host(hello_, std::nullopt, {}));
  }
}

void HostMonitor::stop() {
  ++session_;
  next_probe_.cancel();
  published_.clear();
}

void HostMonitor::probe() {
  const auto survey = std::make_shared<GpuSurvey>();
  workers_->run([survey, env = hello_.env] { *survey = survey_gpus(env, owner_mark()); },
                [this, survey, session = session_, started = os::monotonic_ms()](const std::optional<os::Error>&) {
                  if (session != session_) return;
                  next_probe_.start(kProbeEvery, [this] { probe(); });
                  // A query that fails now and then takes no card away.
                  if (published_.empty() || survey->failure.empty()) {
                    publish(describe_host(hello_, *survey, own_gpus_(started - kDriverLag)));
                  }
                });
}

void HostMonitor::publish(const HostFacts& facts) {
  const std::string encoded = wire::encode(facts);
  if (std::exchange(published_, encoded) != encoded) on_facts_(facts);
}

}  // namespace trimtab::agent
