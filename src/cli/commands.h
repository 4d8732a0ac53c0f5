#pragma once
// One function for each subcommand. Each returns the exit code.
#include "cli/arguments.h"

namespace trimtab {

inline constexpr Flag kJson{"json", "", "Print JSON"};
inline constexpr Flag kDir{"dir", "DIR", "The state folder, if it is not .trimtab/NAME beside the config"};
inline constexpr Flag kStep{"step", "NAME", "In a pipeline: this step; it may be left out when one step is a sweep"};

int init_command(const Arguments& arguments);
int schema_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int convert_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);
int run_command(const Arguments& arguments);
int confirm_command(const Arguments& arguments);

int plan_command(const Arguments& arguments);
int output_command(const Arguments& arguments);
int gc_command(const Arguments& arguments);

int status_command(const Arguments& arguments);
int trials_command(const Arguments& arguments);
int best_command(const Arguments& arguments);
int metrics_command(const Arguments& arguments);
int logs_command(const Arguments& arguments);
int list_command(const Arguments& arguments);
int checkpoints_command(const Arguments& arguments);
int lineage_command(const Arguments& arguments);
int compare_command(const Arguments& arguments);
int importance_command(const Arguments& arguments);
int export_command(const Arguments& arguments);
int ui_command(const Arguments& arguments);
int report_command(const Arguments& arguments);

// The rows for add, cancel, retry, set and stop. They lie beside their functions, in steering_commands.cpp.
std::vector<Subcommand> steering_subcommands();
int import_command(const Arguments& arguments);
int repair_command(const Arguments& arguments);

int data_command(const Arguments& arguments);
int completion_command(const Arguments& arguments);

}  // namespace trimtab
