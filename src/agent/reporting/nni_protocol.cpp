#include "agent/reporting/nni_protocol.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "agent/process/trial_setup.h"
#include "agent/protocol/home.h"
#include "agent/reporting/nni_ids.h"
#include "agent/reporting/sdk_files.h"
#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"
#include "core/python_json.h"
#include "os/file.h"

namespace trimtab::agent {
namespace {

constexpr std::string_view kMarker = "NNISDK_MEb'";
// Only trials that speak this protocol are shown the stand-in for the package.
constexpr const char* kStandInFolder = "agent/python-nni";
constexpr std::size_t kFrameHeader = 8;  // ME and six digits
constexpr std::size_t kLongestRecord = 999'999;

std::string system_dir(AttemptKey key) { return home::work(key) + "/nni"; }
std::string save_dir(AttemptKey key) { return home::work(key) + "/nni-checkpoint"; }

// The package writes arrays as {"__ndarray__": ...}, and other objects as pickles, which are of no use here.
Value plain_value(Value value) {
  if (Value* array = value.find("__ndarray__")) {
    Value items = std::move(*array);
    while (items.is_list() && items.as_list().size() == 1) items = Value(items.as_list().front());
    return items;
  }
  if (value.find("__nni_obj__") != nullptr || value.find("__nni_type__") != nullptr)
    return "a Python object, such as a tensor; report a number, as .item() gives it";
  if (value.is_map()) {
    for (Member& member : value.as_map()) member.value = plain_value(std::move(member.value));
  }
  return value;
}

}  // namespace

void NniProtocol::prepare(Launch& launch, std::vector<std::string>& inherited) {
  const AttemptKey key = key_;
  const std::string home_dir = os::current_directory();
  const std::string folder = system_dir(key);
  Params params = launch.params.is_null() ? Value::map() : launch.params;
  if (launch.checkpoints_in_params) {
    params.set("load_checkpoint_dir", home_dir + "/" + (launch.restore.empty() ? save_dir(key) : home::restored(key)));
    params.set("save_checkpoint_dir", home_dir + "/" + save_dir(key));
  }
  os::remove_tree(folder);
  os::make_directories(folder + "/.nni");
  const Value record = Value::map(
      {{"parameter_id", key.trial}, {"parameter_source", "algorithm"}, {"parameters", params}, {"parameter_index", 0}});
  os::write_file(folder + "/parameter.cfg", to_python_json(record));
  const std::string link = folder + "/.nni/metrics";
  if (symlink(("../../../../../" + home::metrics(key)).c_str(), link.c_str()) != 0) os::fail("make", link);
  install_source(kStandInFolder, {"nni.py", nni_stand_in_source()});

  // Each of these would turn the package away from the protocol that the agent speaks.
  for (const char* start : {"NNI_TRIAL_COMMAND_CHANNEL=", "MULTI_PHASE=", "SDK_PROCESS="})
    std::erase_if(inherited, [start](const std::string& variable) { return variable.starts_with(start); });

  // The sweep's own `env` comes later, and so prevails. With REUSE_MODE set, the package leaves stdout alone.
  const std::vector<NamedText> variables = {{"NNI_PLATFORM", "local"},
                                            {"REUSE_MODE", "false"},
                                            {"NNI_SYS_DIR", home_dir + "/" + folder},
                                            {"NNI_OUTPUT_DIR", layout::trial_dir(home_dir, key.trial)},
                                            {"NNI_CODE_DIR", launch.working_dir},
                                            {"NNI_EXP_ID", nni_experiment_id(launch.experiment_id)},
                                            {"NNI_TRIAL_JOB_ID", nni_trial_id(launch.experiment_id, key.trial)},
                                            {"NNI_TRIAL_SEQ_ID", std::to_string(key.trial)}};
  launch.env.insert(launch.env.begin(), variables.begin(), variables.end());

  const std::string before = find_variable(launch, inherited, "PYTHONPATH").value_or("");
  if (home_dir.find(':') == std::string::npos)
    launch.env.push_back({"PYTHONPATH", before + (before.empty() ? "" : ":") + home_dir + "/" + kStandInFolder});
}

std::optional<Finding> read_nni_frame(std::string_view line) {
  if (!line.starts_with("ME") || line.size() <= kFrameHeader || !parse_integer(line.substr(2, kFrameHeader - 2)))
    return std::nullopt;
  Finding finding{.end = line.size()};
  try {
    const Value record = parse_json(line.substr(kFrameHeader));
    if (record["type"] == "REQUEST_PARAMETER") return finding;
    Value metrics =
        plain_value(record.at("value").is_string() ? parse_json(record["value"].as_string()) : record["value"]);
    if (!metrics.is_map()) metrics = Value::map({{"default", std::move(metrics)}});
    finding.report = {.metrics = std::move(metrics), .final = record["type"] == "FINAL"};
  } catch (const FormatError& error) {
    finding.remark =
        fmt::format("ignored a report in NNI's form ({}): {}", error.what(), excerpt(line.substr(kFrameHeader)));
  }
  return finding;
}

// The marker may follow a progress bar on its line, and the record may hold quotes.
void NniProtocol::on_stdout(std::string_view text) {
  unfinished_ += text;
  std::string_view rest = unfinished_;
  for (std::size_t start = rest.find(kMarker); start != std::string_view::npos; start = rest.find(kMarker)) {
    rest.remove_prefix(start);
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos && rest.size() <= kLongestRecord) {
      unfinished_ = std::string(rest);
      return;
    }
    const std::string_view line = rest.substr(kMarker.size(), end - kMarker.size());
    const std::string_view record = line.starts_with('{') ? leading_object(line.substr(0, kLongestRecord - 1)) : "";
    if (!record.empty()) append_to_metrics(key_, fmt::format("ME{:06}{}\n", record.size() + 1, record));
    rest.remove_prefix(kMarker.size() + record.size());
  }
  unfinished_ = std::string(rest.substr(rest.size() - std::min(rest.size(), kMarker.size() - 1)));
}

void report_nni_checkpoint(AttemptKey key) {
  if (os::exists(save_dir(key)))
    append_to_metrics(key, to_json(Value::map({{"checkpoint", os::absolute_path(save_dir(key))}})) + "\n");
}

}  // namespace trimtab::agent
