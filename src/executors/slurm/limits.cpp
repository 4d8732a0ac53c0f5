#include "executors/slurm/limits.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/text.h"
#include "executors/slurm/commands.h"
#include "executors/slurm/nodes.h"

namespace trimtab::slurm {
namespace {

using Record = std::map<std::string, std::string>;
using Amounts = std::map<std::string, double>;  // by resource, such as "cpu" or "gres/gpu"; memory in MiB

// What a limit's amounts are compared with.
enum class Measure : std::uint8_t { kWhole, kPerNode, kTimesMinutes, kAtLeast };

struct ResourceLimit {
  const char* name;
  Measure measure;
};

constexpr auto kResourceLimits = std::to_array<ResourceLimit>({{"GrpTRES", Measure::kWhole},
                                                               {"MaxTRESPerUser", Measure::kWhole},
                                                               {"MaxTRESPerAccount", Measure::kWhole},
                                                               {"MaxTRESPerJob", Measure::kWhole},
                                                               {"MaxTRESPerNode", Measure::kPerNode},
                                                               {"MinTRESPerJob", Measure::kAtLeast},
                                                               {"GrpTRESRunMins", Measure::kTimesMinutes}});
constexpr std::array kJobCounts = {"GrpJobs", "MaxJobsPerUser", "MaxJobsPerAccount"};

std::vector<std::string> qos_columns() {
  std::vector<std::string> columns = {"Name", "Flags", "MaxWall"};
  for (const ResourceLimit& limit : kResourceLimits) columns.emplace_back(limit.name);
  columns.insert(columns.end(), kJobCounts.begin(), kJobCounts.end());
  return columns;
}

// ---- Reading

std::string field(const Record& record, const std::string& key) {
  const auto found = record.find(key);
  return found == record.end() ? "" : found->second;
}

// An association's limit is followed by what is in use, as in "8(2)", and its parent's name by an id.
std::string without_note(const std::string& text) { return text.substr(0, text.find('(')); }

Record pairs_in(std::string_view text, char separator) {
  Record record;
  for (const std::string& word : split(text, separator)) {
    if (const std::size_t equals = word.find('='); equals != std::string::npos)
      record.emplace(word.substr(0, equals), word.substr(equals + 1));
  }
  return record;
}

std::optional<double> amount_in(const std::string& text, bool is_memory = false) {
  const std::string number = without_note(text);
  const std::size_t unit = is_memory && !number.empty() ? std::string_view("KMGTP").find(number.back()) : number.npos;
  if (unit == std::string::npos) return parse_number(number);
  const auto count = parse_number(number.substr(0, number.size() - 1));
  return count ? std::optional(*count * std::pow(1024.0, static_cast<double>(unit) - 1)) : std::nullopt;
}

Amounts amounts_in(const std::string& text) {
  Amounts amounts;
  for (const auto& [resource, number] : pairs_in(text, ',')) {
    if (const auto amount = amount_in(number, resource == "mem")) amounts[resource] = *amount;
  }
  return amounts;
}

// "1-12:00:00" or "00:30:00". Nullopt for words such as "UNLIMITED".
std::optional<double> minutes_in(const std::string& text) {
  const std::vector<std::string> halves = split(text, '-');
  const std::vector<std::string> clock = halves.empty() ? halves : split(halves.back(), ':');
  if (clock.size() != 3) return std::nullopt;
  const auto number = [](const std::string& digits) { return parse_number(digits).value_or(0); };
  return (((halves.size() == 2 ? number(halves.front()) * 24 : 0) + number(clock[0])) * 60) + number(clock[1]);
}

std::vector<std::string> lines_of(const ClientCalls::Results& answers, const std::string& key) {
  const auto answer = answers.find(key);
  if (answer == answers.end() || !answer->second.succeeded()) return {};
  return split(answer->second.output, '\n');
}

// Empty if scontrol shows no record with these fields.
Record record_with(const std::vector<std::string>& lines, const Record& wanted) {
  for (const std::string& line : lines) {
    const auto is_mentioned = [&line](const auto& pair) { return mentions(line, {pair.first + "=" + pair.second}); };
    if (!std::ranges::all_of(wanted, is_mentioned)) continue;
    Record record = pairs_in(line, ' ');
    if (std::ranges::all_of(wanted, [&record](const auto& pair) { return field(record, pair.first) == pair.second; }))
      return record;
  }
  return {};
}

Record qos_named(const std::vector<std::string>& rows, const std::string& name) {
  const std::vector<std::string> columns = qos_columns();
  Record qos;
  for (const std::string& row : rows) {
    const std::vector<std::string> cells = split(row, '|');
    if (cells.size() != columns.size() || cells.front() != name) continue;
    for (std::size_t index = 0; index < cells.size(); ++index) qos[columns[index]] = cells[index];
  }
  return qos;
}

bool is_listed(const std::string& name, const std::string& list) {
  return std::ranges::count(split(list, ','), name) > 0;
}

// ---- Judging

bool exceeds(std::optional<double> amount, std::optional<double> limit) { return amount && limit && *amount > *limit; }

// Each of the functions that return a text names a limit that the job breaks, or returns "".
class Request {
 public:
  explicit Request(const ClientCalls::Results& answers)
      : job_(record_with(lines_of(answers, "job"), {{"JobState", "PENDING"}})),
        partitions_(lines_of(answers, "partitions")),
        nodes_(lines_of(answers, "nodes")),
        qos_rows_(lines_of(answers, "qos")),
        associations_(lines_of(answers, "associations")),
        qos_(qos_named(qos_rows_, field(job_, "QOS"))),
        amounts_(amounts_in(field(job_, job_.contains("ReqTRES") ? "ReqTRES" : "TRES"))),
        minutes_(minutes_in(field(job_, minutes_in(field(job_, "TimeMin")) ? "TimeMin" : "TimeLimit"))) {
    for (std::string account = field(job_, "Account"); !account.empty() && accounts_.size() < kDeepestAccount;) {
      const Record& found =
          accounts_.emplace_back(record_with(associations_, {{"Account", account}, {"UserName", ""}}));
      account = without_note(field(found, "ParentAccount"));
    }
    // These two may follow from the partition.
    if (partition_names().size() > 1) amounts_.erase("billing");
    if (partition_names().size() > 1 && !job_.contains("MinMemoryNode")) amounts_.erase("mem");
  }

  [[nodiscard]] std::vector<std::string> partition_names() const { return split(field(job_, "Partition"), ','); }

  [[nodiscard]] std::string broken_in(const std::string& name) const {
    const Record partition = record_with(partitions_, {{"PartitionName", name}});
    if (partition.empty() || amounts_.empty()) return "";
    for (const std::string& broken :
         {by_access(partition), by_size(partition), by_nodes(name), by_qos(partition), by_association(name)}) {
      if (!broken.empty()) return broken;
    }
    return "";
  }

 private:
  static constexpr std::size_t kDeepestAccount = 64;

  [[nodiscard]] bool has_accounting() const { return field(job_, "QOS") != "(null)"; }
  // Whether the job's QOS has the flag, or may have it.
  [[nodiscard]] bool may_have_flag(const std::string& flag) const {
    return has_accounting() && (qos_.empty() || is_listed(flag, field(qos_, "Flags")));
  }

  [[nodiscard]] std::optional<double> amount_of(const std::string& resource, Measure measure) const {
    const auto found = amounts_.find(resource);
    const double amount = found == amounts_.end() ? 0 : found->second;
    if (measure == Measure::kTimesMinutes) return minutes_ ? std::optional(amount * *minutes_) : std::nullopt;
    const auto nodes = amounts_.find("node");
    if (measure == Measure::kPerNode) return nodes != amounts_.end() ? amount / std::max(nodes->second, 1.0) : 0;
    // Slurm may round CPUs and memory up, and shows only the generic resources that were asked for.
    if (measure == Measure::kAtLeast && !resource.starts_with("gres/")) return std::nullopt;
    return amount;
  }

  [[nodiscard]] std::string by_amounts(const Record& holder, const ResourceLimit& limit,
                                       const Amounts& overridden = {}) const {
    for (const auto& [resource, bound] : amounts_in(field(holder, limit.name))) {
      const std::optional<double> amount = amount_of(resource, limit.measure);
      const bool is_broken = limit.measure == Measure::kAtLeast ? exceeds(bound, amount) : exceeds(amount, bound);
      if (is_broken && !overridden.contains(resource))
        return std::string(limit.name) + " " + resource + "=" + format_number(bound) + (resource == "mem" ? "M" : "");
    }
    return "";
  }

  [[nodiscard]] std::string by_access(const Record& partition) const {
    const auto excludes = [&partition](const std::string& kind, const std::string& name) {
      const std::string allowed = field(partition, "Allow" + kind);
      return allowed.empty() ? is_listed(name, field(partition, "Deny" + kind))
                             : allowed != "ALL" && !is_listed(name, allowed);
    };
    if (has_accounting() && excludes("Qos", field(job_, "QOS"))) return "the list of allowed QOS";
    // From Slurm 23.02 on, an account is allowed if one above it is.
    const auto is_excluded = [&](const Record& account) {
      return !account.empty() && excludes("Accounts", field(account, "Account"));
    };
    const bool is_out =
        excludes("Accounts", field(job_, "Account")) &&
        (!has_accounting() || !partition.contains("AllowAccounts") || std::ranges::all_of(accounts_, is_excluded));
    return is_out ? "the list of allowed accounts" : "";
  }

  [[nodiscard]] std::string by_size(const Record& partition) const {
    const auto limit = [&partition](const char* key) { return amount_in(field(partition, key)); };
    const auto nodes = amount_of("node", Measure::kWhole);
    const std::array<std::pair<const char*, bool>, 6> checks = {{
        {"MaxTime", exceeds(minutes_, minutes_in(field(partition, "MaxTime"))) && !may_have_flag("PartitionTimeLimit")},
        {"MaxNodes", exceeds(nodes, limit("MaxNodes")) && !may_have_flag("PartitionMaxNodes")},
        {"MinNodes", exceeds(limit("MinNodes"), nodes) && !may_have_flag("PartitionMinNodes")},
        {"TotalNodes", exceeds(nodes, limit("TotalNodes"))},
        {"MaxMemPerNode", exceeds(amount_of("mem", Measure::kPerNode), limit("MaxMemPerNode"))},
        {"MaxCPUsPerNode", exceeds(amount_of("cpu", Measure::kPerNode), limit("MaxCPUsPerNode"))},
    }};
    for (const auto& [key, is_broken] : checks) {
      if (is_broken) return key + (" " + field(partition, key));
    }
    return "";
  }

  [[nodiscard]] std::string by_nodes(const std::string& partition) const {
    constexpr double kMebibyte = 1 << 20;
    ExecutorInfo found;
    for (const std::string& line : nodes_) {
      if (line.starts_with(partition + "|") || line.starts_with(partition + "*|"))
        describe_nodes(line, Value::map({{"partition", partition}}), found);
    }
    const auto is_too_small = [this](const HostFacts& node) {
      return exceeds(amount_of("cpu", Measure::kPerNode), node.cpus) ||
             exceeds(amount_of("mem", Measure::kPerNode), static_cast<double>(node.memory_bytes) / kMebibyte) ||
             exceeds(amount_of("gres/gpu", Measure::kPerNode), static_cast<double>(node.gpus.size()));
    };
    return !found.nodes.empty() && std::ranges::all_of(found.nodes, is_too_small) ? "the size of the nodes" : "";
  }

  // A limit that the partition's QOS sets overrides the same one of the job's, unless the job's says otherwise.
  [[nodiscard]] std::string by_qos(const Record& partition) const {
    Record first = qos_named(qos_rows_, field(partition, "QoS"));
    Record second = qos_;
    if (may_have_flag("OverPartQOS")) std::swap(first, second);
    const std::string broken = by_one_qos(first, {});
    return broken.empty() ? by_one_qos(second, first) : broken;
  }

  [[nodiscard]] std::string by_one_qos(const Record& qos, const Record& overriding) const {
    const std::string owner = " of the QOS " + field(qos, "Name");
    for (const ResourceLimit& limit : kResourceLimits) {
      const std::string broken = by_amounts(qos, limit, amounts_in(field(overriding, limit.name)));
      if (!broken.empty()) return broken + owner;
    }
    const auto setting = [&](const char* key) { return field(overriding, key).empty() ? field(qos, key) : ""; };
    for (const char* key : kJobCounts) {
      if (setting(key) == "0") return key + (" 0" + owner);
    }
    return exceeds(minutes_, minutes_in(setting("MaxWall"))) ? "MaxWall " + setting("MaxWall") + owner : "";
  }

  // A QOS may override these limits, so they count only once Slurm has named one.
  [[nodiscard]] std::string by_association(const std::string& partition) const {
    if (!field(job_, "Reason").starts_with("Assoc")) return "";
    Record user = {{"Account", field(job_, "Account")}, {"UserName", field(job_, "UserId")}, {"Partition", partition}};
    if (record_with(associations_, user).empty()) user["Partition"] = "";
    std::vector<Record> holders = {record_with(associations_, user)};
    if (amount_in(field(holders.front(), "MaxJobs")) == 0) return "MaxJobs 0 of your association";
    holders.insert(holders.end(), accounts_.begin(), accounts_.end());
    for (const Record& holder : holders) {
      const std::string owner =
          field(holder, "UserName").empty() ? " of the account " + field(holder, "Account") : " of your association";
      if (amount_in(field(holder, "GrpJobs")) == 0) return "GrpJobs 0" + owner;
      for (const ResourceLimit& limit : kResourceLimits) {
        if (const std::string broken = by_amounts(holder, limit); !broken.empty()) return broken + owner;
      }
    }
    return "";
  }

  Record job_;
  std::vector<std::string> partitions_;
  std::vector<std::string> nodes_;
  std::vector<std::string> qos_rows_;
  std::vector<std::string> associations_;
  Record qos_;
  Amounts amounts_;
  std::optional<double> minutes_;
  std::vector<Record> accounts_;  // the job's and those above it; the last is empty if Slurm does not show it
};

}  // namespace

std::map<std::string, os::Subprocess::Task> limit_calls(const Job& job) {
  const auto show = [&job](std::vector<std::string> words) {
    words.insert(words.begin(), {"scontrol", "--oneliner", "--all", "show"});
    return cluster_call(job.cluster, std::move(words));
  };
  const std::string node_format = std::string("--format=") + kNodeFormat;
  return {{"job", show({"job", job.id})},
          {"partitions", show({"partition"})},
          {"associations", show({"assoc_mgr", "flags=assoc"})},
          {"nodes", cluster_call(job.cluster, {"sinfo", "--noheader", "--exact", "--all", node_format})},
          {"qos", cluster_call("", {"sacctmgr", "--noheader", "--parsable2", "show", "qos",
                                    "format=" + join(qos_columns(), ",")})}};
}

std::string broken_limits(const ClientCalls::Results& answers) {
  const Request request(answers);
  const std::vector<std::string> partitions = request.partition_names();
  std::vector<std::string> all;
  for (const std::string& partition : partitions) {
    std::string broken = request.broken_in(partition);
    if (broken.empty()) return "";
    all.push_back(partitions.size() == 1 ? broken : broken.append(" in ").append(partition));
  }
  return join(all, ", and ");
}

}  // namespace trimtab::slurm
