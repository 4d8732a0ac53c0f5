#include "cli/commands.h"

#include "cli/nnictl/nnictl.h"

namespace trimtab {
namespace {

constexpr Flag kLearnFrom{"learn-from", "SOURCE",
                          "An earlier experiment or a file of trials, beside those of learn_from"};

constexpr Flag kSet{"set", "KEY=VALUE",
                    "In place of a key, as in limits.time=2h, or of a pipeline's input; may be repeated"};
constexpr Flag kOnly{"step", "NAME", "In a pipeline: only this step and what it needs; may be repeated"};
constexpr Flag kForce{"force", "STEP", "In a pipeline: run this step whatever the cache holds; may be repeated"};
constexpr Flag kRun{"run", "N", "Of a repeated trial: this run, in place of the median one"};
constexpr Flag kPort{"port", "N", "The dashboard's port; 0 is any free one (8722, or any if that is taken)"};
constexpr Flag kHost{"host", "ADDRESS", "The address to listen on (127.0.0.1)"};
constexpr Flag kAllowHost{"allow-host", "NAME", "A further name under which the dashboard is reached; may be repeated"};
constexpr Flag kPrefix{"prefix", "PATH", "The path under which a proxy passes requests on"};
constexpr Flag kReadOnly{"read-only", "", "Let the dashboard and its API change nothing"};

std::vector<Subcommand> concatenate(std::initializer_list<std::vector<Subcommand>> groups) {
  std::vector<Subcommand> all;
  for (const auto& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace

std::span<const Subcommand> subcommands() {
  // clang-format off
  static const std::vector<Subcommand> kAll = concatenate({{
      {"init", "[FILE]", "Write a starter config",
       "trimtab init\ntrimtab init tune.yaml",
       {kJson}, init_command},
      {"check", "FILE", "Validate a config and show what it means, running nothing",
       "trimtab check sweep.yaml\ntrimtab check sweep.yaml --sample 10 --json",
       {{"sample", "N", "Draw this many parameter sets (3)"}, kSet, kLearnFrom, kJson}, check_command},
      {"schema", "", "Print a JSON Schema of the config, for editors and validators",
       "trimtab schema > trimtab.schema.json",
       {kJson}, schema_command},
      {"convert", "FILE", "Print another tool's config in trimtab's own form",
       "trimtab convert job.yml > pipeline.yaml",
       {kSet, kJson}, convert_command},
      {"doctor", "FILE", "Try each step of a trial's way to the executor's hosts and back",
       "trimtab doctor sweep.yaml\ntrimtab doctor sweep.yaml --wait 1800",
       {{"wait", "SECONDS", "How long a job or pod may stay pending (300)"}, kDir, kJson}, doctor_command},
      {"run", "FILE | -p PARAMETER... -- COMMAND...", "Run a sweep or a pipeline, or continue it",
       "trimtab run sweep.yaml\ntrimtab run sweep.yaml --trials 200 --concurrency 4 --detach\n"
       "trimtab run --minimize loss -p 'lr=1e-5..1e-1:log' -p opt=adam,sgd -- python train.py '${{ params }}'",
       {{"trials", "N", "In place of limits.trials"},
        {"concurrency", "N", "In place of limits.concurrency"},
        {"search", "NAME", "In place of search"},
        {"seed", "N", "In place of seed"},
        {"name", "NAME", "In place of name"},
        kSet, kOnly, kForce,
        kDir,
        {"fresh", "", "Set the old results aside and start anew"},
        {"retune", "", "Set the old results aside, and start anew by learning from them"},
        kLearnFrom,
        {"accept-changes", "", "Keep the old results although the command, code or inputs have changed"},
        {"detach", "", "Run in the background"},
        {"ui", "", "Serve the dashboard while it runs"}, kPort, kHost, kAllowHost, kPrefix, kReadOnly,
        {"nni-api", "", "The same, with NNI's REST API, which only you can use; the port is then 8080"},
        {"minimize", "METRIC", "Without a file: the objective"},
        {"maximize", "METRIC", "Without a file: the objective"},
        {"param", "NAME=RANGE", "Without a file: lr=1e-5..1e-1:log, layers=1..8, opt=adam,sgd or epochs=30", 'p'},
        {"json", "", "Print only the final status, as JSON"}}, run_command},
      {"confirm", "[X]", "Race a sweep's leading trials on new runs, and measure the winner",
       "trimtab confirm\ntrimtab confirm digits --runs 30 --repeat seed",
       {{"runs", "N", "Make at most this many runs; by default from 10 up, by the sweep's size"},
        {"repeat", "NAME", "The parameter that takes the program's seed; each run gets a new whole number"},
        {"accept-changes", "", "Go on although the code or inputs have changed since the sweep"},
        kDir, {"json", "", "Print only the final status, as JSON"}}, confirm_command},

      {"plan", "FILE", "Say which steps of a pipeline would run and why, running none",
       "trimtab plan pipeline.yaml\ntrimtab plan pipeline.yaml --set fraction=0.9\n"
       "trimtab plan pipeline.yaml --ingredients tune",
       {{"ingredients", "STEP", "List all that is in this step's fingerprint"},
        {"graph", "", "Print the steps as a Mermaid chart"},
        kSet, kOnly, kForce, {"fresh", "", "Force every step"},
        {"accept-changes", "", "Judge inputs by their content alone"},
        {"trials", "N", "In place of each sweep's limits.trials"},
        {"concurrency", "N", "In place of each sweep's limits.concurrency"},
        {"search", "NAME", "In place of each sweep's search"},
        {"seed", "N", "In place of each sweep's seed"},
        {"name", "NAME", "In place of name"},
        kDir, kJson}, plan_command},
      {"output", "[X] STEP.NAME", "Print the path of a step's output",
       "trimtab output tune.model\ncat \"$(trimtab output pipeline.yaml evaluate.report)/scores.json\"",
       {kDir, kJson}, output_command},
      {"gc", "[X]", "Remove jobs and pods that a crash left, and free the pipelines' cache",
       "trimtab gc\ntrimtab gc --size 20GB\ntrimtab gc --age 30d --dry-run",
       {{"size", "SIZE", "Remove the results that were used longest ago, until the rest fits"},
        {"age", "TIME", "Remove the results that were not used for this long"},
        {"force", "", "Also remove jobs and pods whose trials could still be collected"},
        {"dry-run", "", "Only say what would be removed"}, kDir, kJson}, gc_command},

      {"status", "[X]", "Show how a sweep or a pipeline stands, and why",
       "trimtab status\ntrimtab status sweep.yaml --json",
       {kStep, kDir, kJson}, status_command},
      {"trials", "[X] [ID]", "List the trials, or show one in full",
       "trimtab trials\ntrimtab trials digits --top 5\ntrimtab trials --state failed\ntrimtab trials digits 7",
       {{"state", "STATE", "Only trials in this state, or in one of a list such as failed,timed_out"},
        {"filter", "TEST", "Only trials that pass a test such as 'params.lr<0.01'; may be repeated"},
        {"search", "WORDS", "Only trials with all of these words, as in 'optimizer=adam failed'"},
        {"sort", "COLUMN", "Order by a column such as value or params.lr; a - before it descends"},
        {"top", "N", "Only the best N, best first; with --sort, the first N"}, kStep, kDir, kJson},
       trials_command},
      {"best", "[X]", "Show the best trial",
       "trimtab best\ntrimtab best digits --json | jq .params\ntrimtab best --pareto",
       {{"pareto", "", "With several objectives: all trials that no other beats in every one"}, kStep, kDir, kJson},
       best_command},
      {"metrics", "[X] ID", "Show a trial's reports",
       "trimtab metrics 7\ntrimtab metrics digits 7 --json",
       {kRun, kStep, kDir, kJson}, metrics_command},
      {"logs", "[X] ID", "Show what a trial printed",
       "trimtab logs 7\ntrimtab logs digits 7 -f",
       {{"follow", "", "Go on until the trial ends", 'f'}, kRun, {"attempt", "N", "Only this attempt"}, {"rank", "N", "This worker of a gang, in place of 0"}, kStep, kDir, kJson},
       logs_command},
      {"checkpoints", "[X]", "List the checkpoints, with their sizes and what holds them",
       "trimtab checkpoints digits",
       {kStep, kDir, kJson}, checkpoints_command},
      {"lineage", "[X] [ID]", "Show the schedule of parameters that led to a trial, by default the best",
       "trimtab lineage\ntrimtab lineage population 12",
       {kStep, kDir, kJson}, lineage_command},
      {"importance", "[X]", "Show each parameter's share of the variation in the objective",
       "trimtab importance\ntrimtab importance digits --metric latency_ms --json",
       {{"metric", "NAME", "With several objectives: this one, not the first"}, kStep, kDir, kJson}, importance_command},
      {"compare", "[X [Y...]]", "Put sweeps side by side; one alone is held against its last results before --fresh or --retune",
       "trimtab compare small large\ntrimtab compare digits\ntrimtab compare digits ../last-week/.trimtab/digits --json",
       {kStep, kJson}, compare_command},
      {"list", "[FOLDER]", "List the experiments in a folder",
       "trimtab list\ntrimtab list ~/project",
       {kJson}, list_command},
      {"ui", "[X]", "Serve the dashboard and its API, for one experiment or all in a folder",
       "trimtab ui\ntrimtab ui digits --read-only --port 9000",
       {kPort, kHost, kAllowHost, kPrefix, kReadOnly, kDir, kJson}, ui_command},
      {"report", "[X]", "Write the dashboard's views as one HTML file that opens offline",
       "trimtab report\ntrimtab report digits -o digits.html",
       {{"output", "FILE", "In place of NAME.html", 'o'}, kDir, kJson}, report_command},
  }, steering_subcommands(), {
      {"export", "[X]", "Write the trials as CSV or JSON, or for TensorBoard",
       "trimtab export > trials.csv\ntrimtab export digits -o trials.json\ntrimtab export --format tensorboard -o runs",
       {{"format", "NAME", "csv, json or tensorboard; by default csv, or what the output's name ends in"},
        {"output", "FILE", "In place of standard output; for tensorboard, a folder", 'o'}, kStep, kDir, kJson}, export_command},
      {"import", "[X] FILE", "Add finished trials from CSV, JSON, NNI or Optuna, to browse or to learn from",
       "trimtab import sweep.yaml trials.csv\ntrimtab import ~/nni-experiments/1a2b3c4d\n"
       "trimtab import sweep.yaml optuna.db --study first",
       {{"study", "NAME", "Of an Optuna database with several: this one"},
        {"comparable", "", "They come from the same code and data, and may beat the sweep's own trials"},
        kStep, kDir, kJson}, import_command},
      {"repair", "[X]", "Rescue what a damaged journal still holds, and keep the original",
       "trimtab repair\ntrimtab repair digits",
       {kStep, kDir, kJson}, repair_command},
      {"data", "plan PATHS...", "Show how a dataset divides into steps and among workers",
       "trimtab data plan 'rows/*.parquet' --batch-size 4096 --workers 2",
       {{"batch-size", "N", "Rows in one worker's batch"}, {"workers", "N", "How many train together (1)"},
        {"remainder", "exact|pad|drop", "What becomes of the rows that fill no step (exact)"}, kJson}, data_command},
      {"nnictl", "COMMAND...", "NNI's command line: create, resume, view, stop, update, trial, experiment, log",
       "trimtab nnictl create --config config.yml",
       {}, [](const Arguments& arguments) { return nnictl::dispatch(arguments.words); }, true},
      {"completion", "bash|zsh|fish", "Print a script that completes commands in a shell",
       "source <(trimtab completion bash)\ntrimtab completion fish > ~/.config/fish/completions/trimtab.fish",
       {}, completion_command},
  }});
  // clang-format on
  return kAll;
}

}  // namespace trimtab
