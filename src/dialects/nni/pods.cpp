// NNI's Kubernetes services. Each becomes the executor `kubernetes`, and the replicas of all roles a trial's workers.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/shell_words.h"
#include "dialects/nni/services.h"
#include "document/document.h"
#include "document/fields.h"
#include "document/user_files.h"
#include "os/file.h"

namespace trimtab::dialects::nni {
namespace {

constexpr const char* kDefaultImage = "msranni/nni:latest";

// One kind of pod in a trial, such as its master or its workers.
struct Role {
  const Node* node = nullptr;
  std::int64_t replicas = 1;
  std::string command;
  std::string image;
  std::int64_t gpus = 0;
  double cpus = 0;
  std::int64_t megabytes = 0;
};

class PodReader {
 public:
  PodReader(const Service& service, const TrialSettings& trial, Translator& translator)
      : service_(service), own_(service.own), trial_(trial), translator_(translator) {}

  Value read(const Node* shared_storage) {
    if (service_.platform == "adl") {
      read_adaptdl();
    } else {
      (service_.platform == "kubeflow" ? read_kubeflow() : read_framework());
      copy_text(own_.take("namespace"), "namespace");
      if (read_flag(own_.take("reuseMode", "reuse"), translator_.diagnostics).value_or(false))
        executor_.set("reuse", true);
      own_.ignore(translator_.is_v1 ? "storage nfs pvc keyVault azureStorage uploadRetryCount"
                                    : "storage maxTrialNumberPerGpu");
      put_workdir(trial_.folder, translator_);
    }
    mount_shared_storage(shared_storage);
    if (roles_.empty()) {
      translator_.diagnostics.error(service_.named_at.at,
                                    fmt::format("the platform '{}' needs a role to run", service_.platform),
                                    service_.platform == "kubeflow" ? "add 'worker'" : "add 'taskRoles'");
    } else {
      put_roles();
    }
    return executor_;
  }

 private:
  std::string text(const Node* node, const std::string& otherwise = "") {
    return read_text(node, translator_.diagnostics).value_or(otherwise);
  }

  void copy_text(const Node* node, std::string_view option) {
    if (node != nullptr) executor_.set(option, text(node));
  }

  Role role_from(Fields& fields, const Node& node) {
    const Node* command = fields.take("command");
    const Node* gpus = fields.take("gpuNumber", "gpuNum");
    return {
        .node = &node,
        .command = text(command != nullptr ? command : trial_.command),
        .image = text(fields.take("dockerImage", "image"), kDefaultImage),
        .gpus = translator_.integer(gpus != nullptr ? gpus : trial_.gpus, 0).value_or(0),
        .cpus = translator_.number(fields.take("cpuNumber", "cpuNum"), 0, 1e6).value_or(0),
        .megabytes =
            translator_.megabytes(fields.take("memorySize", service_.platform == "adl" ? "" : "memoryMB")).value_or(0)};
  }

  void read_role(const Node& node, std::string_view count, std::string_view v1_count) {
    Fields fields(&node, translator_);
    Role role = role_from(fields, node);
    role.replicas = translator_.integer(fields.take(count, v1_count), 0).value_or(1);
    if (const Node* folder = fields.take("codeDirectory"); folder != nullptr && roles_.empty()) trial_.folder = folder;
    fields.take("name");
    fields.ignore("frameworkAttemptCompletionPolicy privateRegistryAuthPath");
    fields.finish();
    if (role.replicas > 0) roles_.push_back(std::move(role));
  }

  void read_adaptdl() {
    Fields& trial = service_.trial_fields;
    executor_.set("kind", "adaptdl");
    executor_.set("preemptible", read_flag(trial.take("adaptive"), translator_.diagnostics).value_or(false));
    copy_text(trial.take("namespace"), "namespace");
    trial.require("dockerImage", "image", "name the image that holds the code");
    Role role = role_from(trial, service_.named_at);
    if (role.cpus == 0) role.cpus = 1;
    if (role.megabytes == 0) role.megabytes = 1024;
    roles_.push_back(std::move(role));
    if (const Node* secrets = trial.take("imagePullSecrets")) {
      Value& names = executor_.set("image_pull_secrets", Value::list());
      for (const Node* secret : secrets->one_or_many())
        names.push(text(secret->is_map() ? secret->find("name") : secret));
    }
    if (Fields nfs(trial.take("nfs"), translator_); nfs.node() != nullptr) {
      const Node* server = nfs.require("server", "", "give its address");
      const Node* path = nfs.require("path", "", "give the exported folder");
      mount("nfs", server, path, nfs.require("containerMountPath", "", "say where trials find it"));
      nfs.finish();
    }
    trial.ignore("checkpoint");
    const Node& origin = trial_.folder != nullptr ? *trial_.folder : service_.named_at;
    const std::string folder = text(trial_.folder, "/");
    translator_.put("workdir", Value::map({{"path", os::absolute_path(folder, "/")}, {"shared", true}}), origin);
  }

  void read_kubeflow() {
    const Node* chosen = own_.take("operator");
    own_.ignore("apiVersion");
    for (const char* name : {"master", "worker", "ps"}) {
      if (const Node* node = service_.trial_fields.take(name)) read_role(*node, "replicas", "");
    }
    if (chosen != nullptr && chosen->spelling == "tf-operator" && workers() > 1) {
      translator_.diagnostics.missing(
          chosen->at, "tf-operator with several replicas needs TF_CONFIG, which trimtab does not set",
          "keep one worker; or start the workers from RANK, WORLD_SIZE and MASTER_ADDR, and write pytorch-operator");
    } else if (chosen != nullptr) {
      translator_.diagnostics.warn(
          chosen->key_at, fmt::format("'{}' has no effect: trials run as plain Jobs, with no operator", chosen->path));
    }
  }

  void read_framework() {
    executor_.set("kind", "frameworkcontroller");
    copy_text(own_.take("serviceAccountName"), "service_account");
    for (const Node* role : items_in(service_.trial_fields.take("taskRoles")))
      read_role(*role, "taskNumber", "taskNum");
    if (const Node* file = own_.take("configPath")) read_template(*file);
    if (workers() > 1) {
      translator_.diagnostics.warn(service_.named_at.at,
                                   "the tasks of a trial find each other by RANK, WORLD_SIZE and MASTER_ADDR",
                                   "FB_<ROLE>_IPS and FC_TASK_INDEX do not describe them here");
    }
  }

  // A Framework's own manifest. The first role's pod stands for all.
  void read_template(const Node& setting) {
    const auto path = translator_.path(&setting);
    const auto bytes =
        path ? try_read_document_file(os::absolute_path(*path, translator_.translation.folder)) : std::nullopt;
    const auto manifest = bytes ? read_document(*path, *bytes, translator_.diagnostics) : std::nullopt;
    if (!manifest) return;
    const Value spec = manifest->value()["spec"];
    for (const Value& role : spec["taskRoles"].is_list() ? spec["taskRoles"].items() : Value::List()) {
      Value pod = role["task"]["pod"];
      const Value& containers = pod["spec"]["containers"];
      if (!containers.is_list() || containers.items().empty() || !containers.items().front()["image"].is_string())
        return refuse(setting, "a Framework whose roles have a container with an image", "", translator_.diagnostics);
      Value& container = pod.find("spec")->find("containers")->as_list().front();
      std::vector<std::string> words;
      for (const char* key : {"command", "args"}) {
        for (const Node& word : node_from_value(container[key]).children) words.push_back(shell_quote(word.spelling));
        container.erase(key);
      }
      roles_.push_back({.node = &setting,
                        .replicas = role["taskNumber"].is_int() ? role["taskNumber"].as_int() : 1,
                        .command = words.empty() ? text(trial_.command) : join(words, " "),
                        .image = container["image"].as_string()});
      container.set("name", "trial");
      container.erase("image");
      if (executor_.find("pod") == nullptr) executor_.set("pod", std::move(pod));
    }
  }

  void mount_shared_storage(const Node* storage) {
    if (storage == nullptr) return;
    if (const Node* server = find_folded(*storage, "nfsserver")) {
      return mount("shared-storage", server, find_folded(*storage, "exporteddirectory"),
                   find_folded(*storage, "remotemountpoint"));
    }
    translator_.ineffective.push_back(storage);
  }

  void mount(const char* name, const Node* server, const Node* path, const Node* place) {
    const auto child = [](Value& map, const char* key, const Value& fresh) -> Value& {
      return map.find(key) != nullptr && map[key].type() == fresh.type() ? *map.find(key) : map.set(key, fresh);
    };
    Value& spec = child(child(executor_, "pod", Value::map()), "spec", Value::map());
    child(spec, "volumes", Value::list())
        .push(Value::map({{"name", name}, {"nfs", Value::map({{"server", text(server)}, {"path", text(path)}})}}));
    Value& container = child(spec, "containers", Value::list({Value::map({{"name", "trial"}})})).as_list().front();
    child(container, "volumeMounts", Value::list()).push(Value::map({{"name", name}, {"mountPath", text(place)}}));
  }

  [[nodiscard]] std::int64_t workers() const {
    std::int64_t sum = 0;
    for (const Role& role : roles_) sum += std::clamp<std::int64_t>(role.replicas, 0, 1'000'000);
    return sum;
  }

  // Each rank runs its role's command.
  [[nodiscard]] std::string command() const {
    if (std::ranges::count(roles_, roles_.front().command, &Role::command) == std::ssize(roles_))
      return roles_.front().command;
    std::string script;
    std::int64_t end = 0;
    for (const Role& role : roles_) {
      script += fmt::format("{} [ \"$RANK\" -lt {} ]; then\n{}\n", script.empty() ? "if" : "elif", end += role.replicas,
                            role.command);
    }
    return script + "fi";
  }

  void put_roles() {
    Role all = roles_.front();
    for (const Role& role : roles_) {
      if (role.command.empty())
        translator_.diagnostics.error(role.node->key_at, "this role has no command",
                                      "say what it runs, as in command: python3 main.py");
      if (std::tie(role.gpus, role.cpus, role.megabytes, role.image) !=
          std::tie(all.gpus, all.cpus, all.megabytes, all.image)) {
        translator_.diagnostics.warn(role.node->key_at, "the roles differ in their resources or images",
                                     "every worker gets the most that any role asks for, and the first role's image");
      }
      all.gpus = std::max(all.gpus, role.gpus);
      all.cpus = std::max(all.cpus, role.cpus);
      all.megabytes = std::max(all.megabytes, role.megabytes);
    }
    executor_.set("image", all.image);
    put_command(command(), *all.node, translator_);
    if (all.gpus > 0) translator_.put("resources.gpus", all.gpus, *all.node);
    if (all.cpus > 0) translator_.put("resources.cpus", all.cpus, *all.node);
    if (all.megabytes > 0) translator_.put("resources.memory", fmt::format("{}MB", all.megabytes), *all.node);
    if (workers() > 1) translator_.put("resources.workers", workers(), *all.node);
  }

  const Service& service_;
  Fields& own_;
  TrialSettings trial_;
  Translator& translator_;
  std::vector<Role> roles_;  // in the order of their ranks
  Value executor_ = Value::map({{"type", "kubernetes"}});
};

}  // namespace

Value translate_pods(const Service& service, const TrialSettings& trial, const Node* shared_storage,
                     Translator& translator) {
  return PodReader(service, trial, translator).read(shared_storage);
}

}  // namespace trimtab::dialects::nni
