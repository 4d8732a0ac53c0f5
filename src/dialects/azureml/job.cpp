#include "dialects/azureml/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "document/document.h"
#include "document/fields.h"
#include "document/user_files.h"
#include "os/file.h"

namespace trimtab::dialects::azureml {
namespace {

constexpr std::string_view kCommonKeys =
    "$schema type name display_name experiment_name description tags properties version comment inputs outputs "
    "is_deterministic ";
constexpr std::string_view kCommandKeys = "command code environment_variables distribution resources limits ";
constexpr std::string_view kCloudKeys = "compute environment identity services queue_settings retry_settings";

// A URL, or one of Azure ML's names for data and components, such as azureml:iris:1.
bool is_address(std::string_view text) {
  return text.find("://") != std::string_view::npos || text.starts_with("azureml:");
}

class JobLoader {
 public:
  explicit JobLoader(Context& context) : context_(context), diagnostics_(context.diagnostics) {}

  std::unique_ptr<Job> load(Node node, const Job* parent) {
    auto job = std::make_unique<Job>(Job{.node = std::move(node), .parent = parent});
    if (parent != nullptr) {
      job->step = (parent->parent != nullptr ? parent->step + "-" : "") + job->node.key;
      job->folder = parent->body_folder();
    }
    if (!expect_map(&job->node, "{command: python train.py}", diagnostics_) || !has_room(*job)) return job;
    const bool is_sweep = word_at(&job->node, "type") == "sweep" || job->node.find("trial") != nullptr;
    const Node* component = is_sweep
                                ? required(job->node, "trial", "give a command, or a component's file", diagnostics_)
                                : given(&job->node, "component");
    if (component != nullptr && !load_component(*job, *component)) return job;
    job->type = is_sweep ? "sweep" : type_of(*job);
    check_job_keys(*job);
    if (job->type != "pipeline") return job;
    const Node* jobs = required(job->body(), "jobs", "list the steps by name", diagnostics_);
    if (!expect_map(jobs, "{train: {command: python train.py}}", diagnostics_)) return job;
    for (const Node& child : jobs->children) job->children.push_back(load(child, job.get()));
    return job;
  }

 private:
  // Bounds the number and the depth of jobs, since a component may name itself, directly or not.
  bool has_room(const Job& job) {
    constexpr int kMostJobs = 4000;
    constexpr int kDeepest = 12;
    int depth = 0;
    for (const Job* outer = job.parent; outer != nullptr; outer = outer->parent) ++depth;
    if (depth <= kDeepest && ++jobs_ <= kMostJobs) return true;
    if (!std::exchange(is_full_, true)) {
      diagnostics_.error(
          job.node.key_at,
          fmt::format("there are more than {} jobs, or pipelines more than {} deep", kMostJobs, kDeepest),
          "does a component contain itself?");
    }
    jobs_ = kMostJobs;
    return false;
  }

  bool load_component(Job& job, const Node& reference) {
    job.component_folder = job.folder;
    if (!reference.is_scalar()) {
      job.component = reference;
      return expect_map(&reference, "{command: python train.py}", diagnostics_);
    }
    const std::string path = rebased_path(reference, job.folder).spelling;
    const auto bytes =
        is_address(path) ? std::nullopt : try_read_document_file(os::absolute_path(path, context_.folder));
    if (!bytes) {
      refuse(reference, "a component's file that can be read",
             is_address(path)
                 ? fmt::format("trimtab contacts no registry: save it as YAML, and add --set {}=FILE", reference.path)
                 : "there is no file " + os::absolute_path(path, context_.folder),
             diagnostics_);
      return false;
    }
    const bool is_beside = path.starts_with('/') || context_.shown_folder == ".";
    if (!documents_.contains(path)) {
      documents_[path] = read_document(is_beside ? path : context_.shown_folder + "/" + path, *bytes, diagnostics_);
    }
    job.component = documents_[path];
    if (!job.component) return false;
    name_paths(*job.component);
    job.component_folder = os::parent_path(path) == "." ? "" : os::parent_path(path);
    if (job.component->is_map()) return true;
    diagnostics_.error(job.component->at, "a component is a map of keys", "it needs at least 'command'");
    return false;
  }

  std::string type_of(const Job& job) {
    const Node* type = given(&job.body(), "type");
    if (type == nullptr) type = given(&job.node, "type");
    if (type == nullptr) return job.body().find("jobs") != nullptr ? "pipeline" : "command";
    if (type->spelling == "command" || type->spelling == "pipeline") return type->spelling;
    refuse(*type, "command, sweep or pipeline", "trimtab runs no other kind of job", diagnostics_);
    return "";
  }

  void check_job_keys(const Job& job) {
    if (job.type.empty()) return;
    const std::string body_keys =
        fmt::format("{}{}", kCommonKeys, job.type == "pipeline" ? "jobs settings " : kCommandKeys);
    const char* own_keys =
        job.type == "sweep" ? "trial search_space sampling_algorithm objective early_termination" : "component";
    context_.check_keys(job.node, body_keys + own_keys, kCloudKeys);
    if (job.component) context_.check_keys(*job.component, body_keys, kCloudKeys);
    for (const Node* owner : {&job.node, &job.body()}) {
      for (const char* key : {"inputs", "outputs", "environment_variables"})
        expect_map(given(owner, key), "{name: value}", diagnostics_);
    }
    for (const Node& output : children_of(given(&job.node, "outputs")))
      context_.check_keys(output, "type mode description", "path name version");
  }

  Context& context_;
  Diagnostics& diagnostics_;
  std::map<std::string, std::optional<Node>> documents_;  // each is read once, so that its faults are named once
  int jobs_ = 0;
  bool is_full_ = false;
};

}  // namespace

const Job* Job::child(std::string_view name) const {
  const auto found = std::ranges::find_if(children, [name](const auto& job) { return job->node.key == name; });
  return found == children.end() ? nullptr : found->get();
}

bool Job::writes_one_file(const std::string& output) const {
  const std::string declared = word_at(given(given(&body(), "outputs"), output), "type");
  return (declared.empty() ? word_at(given(given(&node, "outputs"), output), "type") : declared) == "uri_file";
}

std::vector<std::string> Job::output_names() const {
  std::vector<std::string> names;
  for (const Node* outputs : {given(&body(), "outputs"), given(&node, "outputs")}) {
    for (const Node& output : children_of(outputs)) {
      if (std::ranges::count(names, output.key) == 0) names.push_back(output.key);
    }
  }
  return names;
}

std::unique_ptr<Job> load_jobs(Node root, Context& context) {
  return JobLoader(context).load(std::move(root), nullptr);
}

Node rebased_path(const Node& path, const std::string& folder) {
  std::string text = path.spelling;
  if (text.starts_with("file:")) text.erase(0, text.starts_with("file:///") ? 7 : 5);
  if (!is_address(text) && !text.empty()) {
    // Azure's client takes Windows's separators too.
    std::ranges::replace(text, '\\', '/');
    if (!folder.empty() && !text.starts_with('/') && !text.starts_with("~/")) text = folder + "/" + text;
    std::vector<std::string> parts = split(text, '/');
    std::erase(parts, ".");
    text = parts.empty() || parts == std::vector<std::string>{""} ? "." : join(parts, "/");
  }
  Node rebased = path.is_scalar() ? text_node(text, path.at) : path;
  // Messages name the key for --set, where a key within a component's file would be of no use.
  if (folder.empty()) rebased.path = path.path;
  return rebased;
}

}  // namespace trimtab::dialects::azureml
