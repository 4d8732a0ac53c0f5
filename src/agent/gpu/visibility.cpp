#include "agent/gpu/visibility.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>

#include "agent/process/trial_setup.h"
#include "core/json.h"
#include "core/text.h"

namespace trimtab::agent {
namespace {

// The graphics in AMD's processors reserve at most this much memory by default.
constexpr std::int64_t kIntegratedGpuMib = 2048;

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

std::vector<std::string> ids_in_variable(const std::vector<std::string>& env, const char* name) {
  return ids_in(split(find_variable(env, name).value_or(""), ','));
}

std::string quote_variable(const std::vector<std::string>& env, const char* name) {
  return fmt::format("{} is '{}'", name, printable(find_variable(env, name).value_or("")));
}

// A variable takes an index, a UUID or the start of one.
bool is_named(const GpuDevice& device, const std::string& id) {
  const bool is_uuid = id.starts_with("GPU-") || id.starts_with("MIG-");
  return device.index == id || device.legacy_name == id ||
         (is_uuid && strncasecmp(device.uuid.c_str(), id.c_str(), id.size()) == 0);
}

const GpuDevice* device_named(const GpuSurvey& survey, const std::string& id) {
  for (const GpuDevice& card : survey.cards) {
    if (is_named(card, id)) return &card;
    for (const GpuDevice& device : card.mig_devices) {
      if (is_named(device, id)) return &device;
    }
  }
  return nullptr;
}

template <typename Item>
const Item* item_numbered(const std::vector<Item>& items, const std::string& number) {
  const std::int64_t at = parse_integer(number).value_or(-1);
  return at >= 0 && at < std::ssize(items) ? &items[static_cast<std::size_t>(at)] : nullptr;
}

// Slurm numbers a job's cards as nvidia-smi does.
bool uses_pci_order(const std::vector<std::string>& env) {
  return !find_variable(env, kCudaDevices) || find_variable(env, kCudaOrder) == "PCI_BUS_ID" ||
         find_variable(env, "SLURM_JOB_ID");
}

// Without CUDA's own answer, the card with more memory is taken to be the faster.
std::vector<const GpuDevice*> cards_in_cuda_order(const GpuSurvey& survey, bool& is_guess) {
  std::vector<const GpuDevice*> cards;
  for (const std::string& uuid : survey.cuda_order.value_or(std::vector<std::string>())) {
    cards.push_back(device_named(survey, uuid));
  }
  is_guess = cards.empty() || std::ranges::count(cards, nullptr) > 0;
  if (!is_guess) return cards;
  cards.clear();
  for (const GpuDevice& card : survey.cards) cards.push_back(&card);
  std::ranges::stable_sort(cards, std::greater(), &GpuDevice::total_mib);
  return cards;
}

// A trial gets the UUID, so that it runs on the card that was checked, in whichever order it counts.
void resolve_cuda_indices(const GpuSurvey& survey, GpuList& list) {
  bool is_guess = false;
  const std::vector<const GpuDevice*> cards = cards_in_cuda_order(survey, is_guess);
  list.note += is_guess ? ", in CUDA's order, which is taken to put cards with more memory first "
                          "(CUDA_DEVICE_ORDER=PCI_BUS_ID gives nvidia-smi's order)"
                        : ", in CUDA's order";
  for (VisibleGpu& gpu : list.gpus) {
    const auto* card = item_numbered(cards, gpu.name);
    if (card == nullptr) continue;
    gpu.device = *card;
    gpu.id = gpu.device->uuid;
    list.note += fmt::format("; its {} is nvidia-smi's {} ({})", gpu.name, gpu.device->index, gpu.device->model);
  }
}

GpuList visible_nvidia_gpus(const std::vector<std::string>& env, const GpuSurvey& survey) {
  GpuList list;
  if (find_variable(env, kCudaDevices)) {
    list.note = quote_variable(env, kCudaDevices);
    for (const std::string& id : ids_in_variable(env, kCudaDevices)) {
      list.gpus.push_back({id, id, device_named(survey, id)});
    }
    if (depends_on_cuda_order(env, survey)) resolve_cuda_indices(survey, list);
    return list;
  }
  for (const GpuDevice& card : survey.cards) {
    if (card.mig_devices.empty()) list.gpus.push_back({card.index, card.index, &card});
    for (const GpuDevice& device : card.mig_devices) list.gpus.push_back({device.uuid, device.uuid, &device});
  }
  return list;
}

// The variable that selects among the cards which ROCR_VISIBLE_DEVICES leaves.
const char* hip_selector(const std::vector<std::string>& env) {
  return find_variable(env, kHipDevices).value_or("").empty() ? kCudaDevices : kHipDevices;
}

// Slurm's cgroup makes the runtime count a job's cards from 0, while AMD's tools may still list all of the node's.
// Returns the job's cards then, and otherwise nothing.
std::vector<const GpuDevice*> cards_of_confined_job(const std::vector<std::string>& env, const GpuSurvey& survey) {
  const char* name = find_variable(env, "SLURM_STEP_GPUS") ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS";
  const std::vector<std::string> granted = ids_in_variable(env, name);
  const auto visible = ids_in_variable(env, find_variable(env, kRocrDevices) ? kRocrDevices : hip_selector(env));
  if (granted.size() >= survey.cards.size() || granted.size() != visible.size() || granted == visible) return {};
  std::vector<const GpuDevice*> cards;
  cards.reserve(granted.size());
  for (const std::string& number : granted) cards.push_back(item_numbered(survey.cards, number));
  return cards;
}

// The cards that ROCm's runtime passes on to HIP. Their ids are HIP's numbers.
GpuList runtime_amd_gpus(const std::vector<std::string>& env, const GpuSurvey& survey) {
  GpuList list;
  std::vector<std::string> names;
  if (find_variable(env, kRocrDevices)) {
    list.note = quote_variable(env, kRocrDevices);
    names = ids_in_variable(env, kRocrDevices);
  } else {
    for (std::size_t at = 0; at < survey.cards.size(); ++at) names.push_back(std::to_string(at));
  }
  const std::vector<const GpuDevice*> confined = cards_of_confined_job(env, survey);
  for (const std::string& name : names) {
    const auto* card = item_numbered(confined, name);
    list.gpus.push_back({std::to_string(list.gpus.size()), name, card != nullptr ? *card : device_named(survey, name)});
  }
  return list;
}

GpuList visible_amd_gpus(const std::vector<std::string>& env, const GpuSurvey& survey) {
  GpuList runtime = runtime_amd_gpus(env, survey);
  const char* selector = hip_selector(env);
  if (!find_variable(env, selector) || repeats_rocr_list(env)) {
    if (!runtime.note.empty() && !runtime.gpus.empty()) runtime.note += ", whose cards trials count from 0";
    return runtime;
  }
  const bool is_complete = !runtime.note.empty() || survey.failure.empty();
  GpuList list{.note = (runtime.note.empty() ? "" : runtime.note + ", and within it ") + quote_variable(env, selector)};
  for (const std::string& id : ids_in_variable(env, selector)) {
    const VisibleGpu* numbered = item_numbered(runtime.gpus, id);
    if (numbered == nullptr && parse_integer(id) && is_complete) break;  // as HIP does
    list.gpus.push_back({id, id, numbered != nullptr ? numbered->device : device_named(survey, id)});
  }
  return list;
}

// AMD's tools list a processor's own graphics like a card.
void leave_out_integrated(GpuList& list) {
  const auto is_small = [](const VisibleGpu& gpu) {
    return gpu.device != nullptr && gpu.device->total_mib && gpu.device->total_mib <= kIntegratedGpuMib;
  };
  if (std::ranges::all_of(list.gpus, is_small)) return;
  for (const VisibleGpu& gpu : list.gpus) {
    if (is_small(gpu)) list.note += fmt::format("; GPU {} is left out as integrated graphics (2 GB or less)", gpu.id);
  }
  std::erase_if(list.gpus, is_small);
}

// With `takes_any`, nothing tells which cards there are.
GpuList chosen_gpus(const GpuList& visible, const Value& option, const GpuSurvey& survey, bool takes_any) {
  std::vector<std::string> wanted;
  for (const Value& item : option.items()) wanted.push_back(to_text(item));
  std::vector<std::string> names;
  names.reserve(visible.gpus.size());
  for (const VisibleGpu& gpu : visible.gpus) names.push_back(gpu.name);
  GpuList list{.note = "executor.gpus is [" + printable(join(wanted, ", ")) + "]"};
  for (const std::string& name : ids_in(wanted)) {
    auto same = std::ranges::find(visible.gpus, name, &VisibleGpu::name);
    const GpuDevice* device = device_named(survey, name);
    if (same == visible.gpus.end() && device != nullptr) {
      same = std::ranges::find(visible.gpus, device, &VisibleGpu::device);
    }
    if (same == visible.gpus.end() && !takes_any) {
      list.note +=
          fmt::format("; '{}' is not among [{}] ({})", printable(name), printable(join(names, ", ")), visible.note);
      continue;
    }
    const VisibleGpu gpu = takes_any ? VisibleGpu{name, name} : *same;
    if (std::ranges::count(list.gpus, gpu.id, &VisibleGpu::id) == 0) list.gpus.push_back(gpu);
  }
  return list;
}

// The note is empty unless a variable selects the cards.
GpuList visible_gpus(const std::vector<std::string>& env, const GpuSurvey& survey) {
  return survey.vendor == GpuVendor::kAmd ? visible_amd_gpus(env, survey) : visible_nvidia_gpus(env, survey);
}

}  // namespace

GpuList offered_gpus(const std::vector<std::string>& env, const GpuSurvey& survey, const Value& chosen) {
  GpuList list = visible_gpus(env, survey);
  const bool is_by_variable = !list.note.empty();
  const bool is_unknown = !is_by_variable && !survey.failure.empty();
  if (is_by_variable) {
    if (list.gpus.empty()) list.note += ", which hides every GPU";
  } else {
    list.note =
        is_unknown ? survey.failure + ", and CUDA_VISIBLE_DEVICES is not set" : "as " + survey.tool + " lists them";
  }
  if (!chosen.is_null()) return chosen_gpus(list, chosen, survey, is_unknown);
  if (survey.vendor == GpuVendor::kAmd && !is_by_variable) leave_out_integrated(list);
  return list;
}

std::vector<std::string> granted_gpus(const std::vector<std::string>& env, GpuVendor vendor) {
  std::vector<std::string> ids;
  for (const VisibleGpu& gpu : visible_gpus(env, {.vendor = vendor, .failure = "no tool was asked"}).gpus) {
    ids.push_back(gpu.id);
  }
  return ids;
}

std::vector<NamedText> gpu_variables(const std::vector<std::string>& env, GpuVendor vendor, const std::string& ids) {
  std::vector<NamedText> variables = {{kCudaDevices, ids}};
  if (vendor == GpuVendor::kAmd || find_variable(env, kHipDevices)) variables.push_back({kHipDevices, ids});
  if (vendor == GpuVendor::kAmd) {
    // The ids count within the inherited list, so the sweep's `env` must not replace it.
    variables.push_back({kRocrDevices, find_variable(env, kRocrDevices).value_or("")});
    // OpenCL reads this one instead of HIP's, and Slurm sets it.
    if (find_variable(env, "GPU_DEVICE_ORDINAL")) variables.push_back({"GPU_DEVICE_ORDINAL", ids});
  } else if (uses_pci_order(env)) {
    variables.push_back({kCudaOrder, "PCI_BUS_ID"});
  }
  return variables;
}

bool selects_amd_gpus(const std::vector<std::string>& env) {
  return !find_variable(env, kCudaDevices) &&
         !(ids_in_variable(env, kHipDevices).empty() && ids_in_variable(env, kRocrDevices).empty());
}

bool repeats_rocr_list(const std::vector<std::string>& env) {
  const std::vector<std::string> ids = ids_in_variable(env, kRocrDevices);
  return !ids.empty() && ids == ids_in_variable(env, hip_selector(env));
}

bool depends_on_cuda_order(const std::vector<std::string>& env, const GpuSurvey& survey) {
  const auto is_index = [](const std::string& id) { return parse_integer(id).has_value(); };
  const auto are_unlike = [](const GpuDevice& one, const GpuDevice& other) { return one.model != other.model; };
  return survey.vendor == GpuVendor::kNvidia && !uses_pci_order(env) &&
         std::ranges::any_of(ids_in_variable(env, kCudaDevices), is_index) &&
         std::ranges::adjacent_find(survey.cards, are_unlike) != survey.cards.end();
}

}  // namespace trimtab::agent
