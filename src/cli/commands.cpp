#include "cli/commands.h"

namespace trimtab {
namespace {

constexpr Flag kJson{"json", "", "Print JSON"};
constexpr Flag kDir{"dir", "DIR", "The state folder, if it is not .trimtab/NAME beside the config"};

}  // namespace

std::span<const Subcommand> subcommands() {
  // clang-format off
  static const std::vector<Subcommand> kAll = {
      {"init", "[FILE]", "Write a starter config",
       "trimtab init\ntrimtab init tune.yaml",
       {kJson}, init_command},
      {"check", "FILE", "Validate a config and show what it means, running nothing",
       "trimtab check sweep.yaml\ntrimtab check sweep.yaml --sample 10 --json",
       {{"sample", "N", "Draw this many parameter sets (3)"}, kJson}, check_command},
      {"run", "FILE | -p PARAMETER... -- COMMAND...", "Run a sweep, or continue it",
       "trimtab run sweep.yaml\ntrimtab run sweep.yaml --trials 200 --concurrency 4 --detach\n"
       "trimtab run --minimize loss -p 'lr=1e-5..1e-1:log' -p opt=adam,sgd -- python train.py '${{ params }}'",
       {{"trials", "N", "In place of limits.trials"},
        {"concurrency", "N", "In place of limits.concurrency"},
        {"search", "NAME", "In place of search"},
        {"seed", "N", "In place of seed"},
        {"name", "NAME", "In place of name"},
        {"set", "KEY=VALUE", "In place of any other key, as in limits.time=2h; may be repeated"},
        kDir,
        {"fresh", "", "Set the old results aside and start anew"},
        {"accept-changes", "", "Keep the old results although the command, code or inputs have changed"},
        {"detach", "", "Run in the background"},
        {"minimize", "METRIC", "Without a file: the objective"},
        {"maximize", "METRIC", "Without a file: the objective"},
        {"param", "NAME=RANGE", "Without a file: lr=1e-5..1e-1:log, layers=1..8, opt=adam,sgd or epochs=30", 'p'},
        {"json", "", "Print only the final status, as JSON"}}, run_command},

      {"status", "[X]", "Show how a sweep stands, and why",
       "trimtab status\ntrimtab status sweep.yaml --json",
       {kDir, kJson}, status_command},
      {"trials", "[X] [ID]", "List the trials, or show one in full",
       "trimtab trials\ntrimtab trials digits --top 5\ntrimtab trials --state failed\ntrimtab trials digits 7",
       {{"state", "STATE", "Only trials in this state"}, {"top", "N", "Only the best N, best first"}, kDir, kJson},
       trials_command},
      {"best", "[X]", "Show the best trial",
       "trimtab best\ntrimtab best digits --json | jq .params\ntrimtab best --pareto",
       {{"pareto", "", "With several objectives: all trials that no other beats in every one"}, kDir, kJson},
       best_command},
      {"metrics", "[X] ID", "Show a trial's reports",
       "trimtab metrics 7\ntrimtab metrics digits 7 --json",
       {kDir, kJson}, metrics_command},
      {"logs", "[X] ID", "Show what a trial printed",
       "trimtab logs 7\ntrimtab logs digits 7 -f",
       {{"follow", "", "Go on until the trial ends", 'f'}, {"attempt", "N", "Only this attempt"}, kDir, kJson},
       logs_command},
      {"checkpoints", "[X]", "List the checkpoints, with their sizes and what holds them",
       "trimtab checkpoints digits",
       {kDir, kJson}, checkpoints_command},
      {"lineage", "[X] [ID]", "Show the schedule of parameters that led to a trial, by default the best",
       "trimtab lineage\ntrimtab lineage population 12",
       {kDir, kJson}, lineage_command},
      {"importance", "[X]", "Show each parameter's share of the variation in the objective",
       "trimtab importance\ntrimtab importance digits --metric latency_ms --json",
       {{"metric", "NAME", "With several objectives: this one, not the first"}, kDir, kJson}, importance_command},
      {"list", "[FOLDER]", "List the experiments in a folder",
       "trimtab list\ntrimtab list ~/project",
       {kJson}, list_command},

      {"add", "[X] NAME=VALUE...", "Add a trial by hand; parameters left out are drawn at random",
       "trimtab add lr=0.001 optimizer=adam\ntrimtab add digits lr=0.001",
       {kDir, kJson}, add_command},
      {"cancel", "[X] ID...", "End trials that are queued, running or paused",
       "trimtab cancel 7\ntrimtab cancel digits 7 8",
       {kDir, kJson}, cancel_command},
      {"retry", "[X] [ID...]", "Run trials again, by default all that failed or timed out",
       "trimtab retry\ntrimtab retry digits 7 8",
       {kDir, kJson}, retry_command},
      {"set", "[X] KEY=VALUE...", "Change limits, resources, checkpoints, the searcher or the scheduler",
       "trimtab set limits.concurrency=8\ntrimtab set digits limits.trials=200 search=tpe",
       {kDir, kJson}, set_command},
      {"stop", "[X]", "End a run in good order; the next `run` continues it",
       "trimtab stop\ntrimtab stop digits",
       {kDir, kJson}, stop_command},

      {"export", "[X]", "Write the trials as CSV or JSON",
       "trimtab export > trials.csv\ntrimtab export digits -o trials.json",
       {{"format", "csv|json", "By default csv, or what the output's name ends in"},
        {"output", "FILE", "In place of standard output", 'o'}, kDir, kJson}, export_command},
      {"import", "[X] FILE", "Add finished trials from CSV or JSON, for the searcher to learn from",
       "trimtab import sweep.yaml trials.csv",
       {kDir, kJson}, import_command},
      {"data", "plan PATHS...", "Show how a dataset divides into steps and among workers",
       "trimtab data plan 'rows/*.parquet' --batch-size 4096 --workers 2",
       {{"batch-size", "N", "Rows in one worker's batch"}, {"workers", "N", "How many train together (1)"},
        {"remainder", "exact|pad|drop", "What becomes of the rows that fill no step (exact)"}, kJson}, data_command},
      {"completion", "bash|zsh|fish", "Print a script that completes commands in a shell",
       "source <(trimtab completion bash)\ntrimtab completion fish > ~/.config/fish/completions/trimtab.fish",
       {}, completion_command},
  };
  // clang-format on
  return kAll;
}

}  // namespace trimtab
