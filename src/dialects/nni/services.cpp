#include "dialects/nni/services.h"

#include <fmt/core.h>

#include <algorithm>

#include "document/fields.h"
#include "os/file.h"

namespace trimtab::dialects::nni {
namespace {

constexpr std::int64_t kSshPort = 22;

// A host as ssh takes it. Only a URI can hold a port, and there an @ in the user's name has to be escaped.
std::string destination(const std::string& user, const std::string& address, std::int64_t port) {
  if (port == kSshPort) return user.empty() ? address : user + "@" + address;
  const bool is_ipv6 = address.find(':') != std::string::npos;
  return fmt::format("ssh://{}{}:{}", user.empty() ? "" : join(split(user, '@'), "%40") + "@",
                     is_ipv6 ? "[" + address + "]" : address, port);
}

// Translates the services `local` and `remote`, and hands those on Kubernetes to translate_pods.
class ServiceReader {
 public:
  ServiceReader(Fields& top, Translator& translator)
      : top_(top), translator_(translator), storage_(top.take("sharedStorage")) {}

  void read() {
    (translator_.is_v1 ? read_v1() : read_v2());
    if (executors_.empty() && translator_.diagnostics.error_count() > 0) return;
    refuse_vendors();
    if (storage_ != nullptr && !has_pods_) {
      translator_.diagnostics.warn(
          storage_->key_at,
          fmt::format("'{}' has no effect: trimtab itself takes code, outputs and checkpoints to and from the hosts",
                      storage_->path),
          "it mounts nothing, so if trials read data there, mount it on each host");
    }
    if (translator_.native.find("command") == nullptr) put_trial();
    if (executors_.size() > 1) {
      translator_.put("executor", executors_, *origin_);
    } else if (!executors_.empty() && executors_.front() != Value::map({{"type", "local"}})) {
      translator_.put("executor", executors_.front(), *origin_);
    }
  }

 private:
  void read_v1() {
    origin_ = top_.take("trainingServicePlatform");
    if (origin_ == nullptr) origin_ = top_.node()->find("trainingServicePlatform");
    Fields trial(top_.require("trial", "", "add trial: {command: python3 main.py, codeDir: .}"), translator_);
    trial_ = {trial.take("command"), trial.take("codeDir"), trial.take("gpuNum")};
    trial.ignore("nasMode");
    std::vector<const Node*> platforms = {origin_};
    if (origin_->spelling == "hybrid") {
      Fields hybrid(top_.require("hybridConfig", "", "add hybridConfig: {trainingServicePlatforms: [local, remote]}"),
                    translator_);
      platforms = items_in(hybrid.require("trainingServicePlatforms", "", "list them, as in [local, remote]"));
      hybrid.finish();
    }
    for (const Node* platform : platforms) {
      Fields own(top_.take(platform->spelling + "Config"), translator_);
      read_service({platform->spelling, *platform, own, trial});
    }
    if (vendors_.empty()) trial.finish();
    ignore_sections_of_others(platforms);
  }

  // People switch the platform and leave the former one's section in the file.
  void ignore_sections_of_others(const std::vector<const Node*>& platforms) {
    for (const std::string& name :
         split("local remote kubeflow frameworkcontroller pai paiYarn aml dlc dlts hybrid", ' ')) {
      if (origin_->spelling == name || std::ranges::count(platforms, name, &Node::spelling) > 0) continue;
      top_.ignore(name + (name == "remote" ? "Config machineList" : "Config"));
    }
  }

  void read_v2() {
    trial_ = {top_.take("trialCommand"), top_.take("trialCodeDirectory"), top_.take("trialGpuNumber")};
    origin_ = top_.require("trainingService", "", "add trainingService: {platform: local}");
    if (origin_ == nullptr) return;
    if (origin_->one_or_many().empty())
      refuse(*origin_, "one or more services", "write {platform: local}", translator_.diagnostics);
    for (const Node* node : origin_->one_or_many()) {
      Fields own(node, translator_);
      override_by(own.take("trialCommand"), trial_.command);
      override_by(own.take("trialCodeDirectory"), trial_.folder);
      override_by(own.take("trialGpuNumber"), trial_.gpus);
      own.ignore("nniManagerIp debug logLevel");
      if (const Node* platform = own.require("platform", "", "add platform: local"))
        read_service({platform->spelling, *platform, own, own});
    }
  }

  // A sweep has one command, so of several services only the first one's setting counts.
  void override_by(const Node* own, const Node*& setting) {
    if (own == nullptr) return;
    if (setting == nullptr || executors_.empty()) {
      setting = own;
    } else if (own->value() != setting->value()) {
      translator_.ineffective.push_back(own);
    }
  }

  void read_service(const Service& service) {
    if (is_listed(service.platform, "openpai pai paiYarn aml dlc dlts")) return vendors_.push_back(&service.named_at);
    if (service.platform == "local") {
      Value local = Value::map({{"type", "local"}});
      read_gpus(service.own, local);
      service.own.ignore(translator_.is_v1 ? "reuse" : "reuseMode");
      executors_.push_back(std::move(local));
    } else if (service.platform == "remote") {
      service.own.ignore(translator_.is_v1 ? "reuse" : "reuseMode");
      read_machines((translator_.is_v1 ? top_ : service.own).require("machineList", "", "list the hosts to run on"));
    } else if (is_listed(service.platform, "adl kubeflow frameworkcontroller")) {
      has_pods_ = true;
      executors_.push_back(translate_pods(service, trial_, storage_, translator_));
    } else {
      translator_.diagnostics.error(
          service.named_at.at, fmt::format("there is no platform {}", found(service.named_at)),
          suggest_name(service.platform, split("local remote adl kubeflow frameworkcontroller", ' '), "choose from"));
      return;
    }
    service.own.finish();
  }

  void read_gpus(Fields& fields, Value& host) {
    const Node* indices = fields.take("gpuIndices");
    const Node* busy = fields.take("useActiveGpu");
    const Node* sharing = fields.take("maxTrialNumberPerGpu", "maxTrialNumPerGpu");
    const Value cards = translator_.gpu_indices(indices);
    const bool uses_busy = read_flag(busy, translator_.diagnostics).value_or(false);
    const std::int64_t per_gpu = translator_.integer(sharing, 1).value_or(1);
    if (translator_.integer(trial_.gpus, 0).value_or(0) == 0) {
      for (const Node* unused : {indices, uses_busy ? busy : nullptr, per_gpu > 1 ? sharing : nullptr}) {
        if (unused == nullptr) continue;
        translator_.diagnostics.warn(unused->key_at,
                                     fmt::format("'{}' has no effect without '{}'", unused->path,
                                                 translator_.is_v1 ? "trial.gpuNum" : "trialGpuNumber"),
                                     "say how many GPUs a trial needs");
      }
      return;
    }
    if (!cards.is_null()) host.set("gpus", cards);
    if (uses_busy) host.set("use_busy_gpus", true);
    sharings_.emplace_back(per_gpu, sharing);
  }

  void read_machines(const Node* list) {
    if (list == nullptr) return;
    if (!list->is_list() || list->children.empty())
      return refuse(*list, "a list of one or more machines", "", translator_.diagnostics);
    for (const Node& machine : list->children) read_machine(machine);
    put_pre_command();
  }

  void read_machine(const Node& machine) {
    Diagnostics& diagnostics = translator_.diagnostics;
    Fields fields(&machine, translator_);
    const std::string address =
        read_text(fields.require("host", "ip", "give its name or address"), diagnostics).value_or("?");
    const std::string user = read_text(fields.take("user", "username"), diagnostics).value_or("");
    const std::int64_t port = translator_.integer(fields.take("port"), 1).value_or(kSshPort);
    Value host = Value::map({{"name", destination(user, address, port)}});
    read_gpus(fields, host);
    Value ssh = login_of(fields);
    if (const auto python = read_text(fields.take("pythonPath"), diagnostics)) {
      const std::string last = os::file_name(*python);
      const bool is_program = last.starts_with("python") && os::parent_path(*python).ends_with("bin");
      ssh.set("path", is_program ? os::parent_path(*python) : *python);
    }
    pre_commands_.push_back(translator_.is_v1 ? fields.take("preCommand") : nullptr);
    fields.finish();
    if (add_to_namesake(host)) {
      return diagnostics.warn(
          machine.at, fmt::format("'{}' is a machine that is listed already, so only its GPUs count", machine.path));
    }

    // Machines with the same login settings share an executor.
    auto same = std::ranges::find_if(executors_, [&ssh](Value other) { return other.erase("hosts"), other == ssh; });
    if (same == executors_.end()) same = executors_.insert(same, ssh);
    Value hosts = (*same)["hosts"];
    hosts.push(host.members().size() == 1 ? host["name"] : host);
    same->set("hosts", std::move(hosts));
  }

  // Adds the GPUs of a host to an earlier host of the same name. False if there is none.
  bool add_to_namesake(const Value& host) {
    for (Value& executor : executors_) {
      if (executor.find("hosts") == nullptr) continue;
      for (Value& earlier : executor.find("hosts")->as_list()) {
        if (earlier == host["name"]) return true;
        if (earlier["name"] != host["name"]) continue;
        if (host.find("gpus") == nullptr) earlier.erase("gpus");
        Value* cards = earlier.find("gpus");
        for (const Value& card : cards != nullptr ? host["gpus"].items() : Value::List()) {
          if (std::ranges::count(cards->items(), card) == 0) cards->push(card);
        }
        return true;
      }
    }
    return false;
  }

  // NNI had `preCommand` before release 2.1. A sweep has one `setup`, for all hosts.
  void put_pre_command() {
    const Node* first = pre_commands_.front();
    const auto is_same = [first](const Node* other) { return other != nullptr && other->spelling == first->spelling; };
    if (first != nullptr && std::ranges::all_of(pre_commands_, is_same))
      return translator_.put("setup", first->spelling, *first);
    std::ranges::copy_if(pre_commands_, std::back_inserter(translator_.ineffective),
                         [](const Node* one) { return one != nullptr; });
  }

  // A secret stays in the file, and is read from there when ssh asks for it.
  Value login_of(Fields& machine) {
    Value ssh = Value::map({{"type", "ssh"}});
    const Node* secret = machine.take("password", "passwd");
    const Node* key = machine.take("sshKeyFile", "sshKeyPath");
    const Node* passphrase = machine.take("sshPassphrase", "passphrase");
    if (secret == nullptr) {
      secret = passphrase;
      if (const auto file = translator_.path(key))
        ssh.set("options", Value::list({"-i", os::absolute_path(*file, translator_.translation.folder)}));
    }
    if (read_text(secret, translator_.diagnostics))
      ssh.set("password_from", os::absolute_path(translator_.translation.path) + "#" + secret->path);
    return ssh;
  }

  void refuse_vendors() {
    const auto names_executor = [](const std::string& assignment) { return assignment.starts_with("executor"); };
    const bool has_other =
        !executors_.empty() || std::ranges::any_of(translator_.translation.overrides, names_executor);
    for (const Node* vendor : vendors_) {
      const std::string message =
          fmt::format("the platform '{}' is a vendor's cloud, which trimtab does not submit to", vendor->spelling);
      constexpr const char* kHint =
          "use the executors local, ssh, kubernetes or slurm: change the platform to local, remote or kubeflow, or add "
          "--set 'executor={type: kubernetes, image: IMAGE}'";
      if (has_other) {
        translator_.diagnostics.warn(vendor->at, message + ", so it is left out", kHint);
      } else {
        translator_.diagnostics.error(vendor->at, message, kHint);
      }
    }
  }

  void put_trial() {
    if (trial_.command == nullptr) {
      translator_.diagnostics.error(
          top_.node()->at, fmt::format("'{}' is missing", translator_.is_v1 ? "trial.command" : "trialCommand"),
          "say what a trial runs, as in python3 main.py");
    } else if (const auto line = read_text(trial_.command, translator_.diagnostics)) {
      put_command(*line, *trial_.command, translator_);
    }
    put_workdir(trial_.folder, translator_);
    const auto gpus = translator_.integer(trial_.gpus, 0);
    if (gpus == 0) translator_.put("env.CUDA_VISIBLE_DEVICES", "", *trial_.gpus);
    if (gpus.value_or(0) == 0) return;
    // A trial has whole cards, or the same share of one on every host.
    const std::int64_t per_gpu =
        *gpus > 1 || sharings_.empty() ? 1 : std::ranges::min(sharings_, {}, &Sharing::first).first;
    for (const auto& [wanted, node] : sharings_) {
      if (wanted == per_gpu) continue;
      translator_.diagnostics.warn(
          node->key_at, fmt::format("'{}' counts as {}", node->path, per_gpu),
          *gpus > 1 ? "trials with several GPUs do not share them" : "the lowest holds for all machines");
    }
    translator_.put("resources.gpus", per_gpu == 1 ? Value(*gpus) : Value(1 / static_cast<double>(per_gpu)),
                    *trial_.gpus);
  }

  using Sharing = std::pair<std::int64_t, const Node*>;

  Fields& top_;
  Translator& translator_;
  const Node* storage_;
  const Node* origin_ = nullptr;
  TrialSettings trial_;
  Value::List executors_;
  std::vector<Sharing> sharings_;  // each machine's trials to a GPU
  std::vector<const Node*> vendors_;
  std::vector<const Node*> pre_commands_;  // each machine's, or null
  bool has_pods_ = false;
};

}  // namespace

void translate_services(Fields& top, Translator& translator) { ServiceReader(top, translator).read(); }

// NNI runs a command under bash. One program with plain arguments is left to sh, which every image has.
void put_command(const std::string& line, const Node& origin, Translator& translator) {
  std::string script = line;
  for (std::size_t at = script.find("${{"); at != std::string::npos; at = script.find("${{", at + 4))
    script.insert(at, "$");
  const bool needs_bash = line.find_first_of("$`<>(){}[]*?!\\\n;&|") != std::string::npos ||
                          is_listed(split(trim(line), ' ').front(), ". source time");
  translator.put("command", needs_bash ? Value::list({"bash", "-c", script}) : Value(script), origin);
}

void put_workdir(const Node* folder, Translator& translator) {
  const auto path = translator.path(folder);
  if (path && os::absolute_path(*path, translator.translation.folder) != translator.translation.folder)
    translator.put("workdir", *path, *folder);
  translator.put("ignore_file", ".nniignore", translator.native);
}

}  // namespace trimtab::dialects::nni
