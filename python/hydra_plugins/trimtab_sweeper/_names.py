"""The names that the sweeper's config and its processes share."""

TARGET = "hydra_plugins.trimtab_sweeper.plugin.TrimtabSweeper"
JOB_VARIABLE = "TRIMTAB_HYDRA_JOB"  # set in a job, to the path of the archive that describes its sweep
PLAN_FILE = "plan.json"  # that description, within the archive

FLAGS = ("fresh", "retune", "accept_changes")
OPTIONS = (
    *("params", "direction", "n_trials", "n_jobs", "study_name", "storage", "max_failure_rate"),
    *("search_space", "custom_search_space", "metric", "take", "passes", "name", "dir", *FLAGS),
)
# The keys of a sweep's file that can be set without Hydra's "+". Any other is passed on too.
SWEEP_KEYS = (
    *("space", "search", "seed", "scheduler", "repeat", "rules", "constraints", "objective", "limits", "resources"),
    *("executor", "learn_from", "start_with", "shared", "checkpoints", "env", "setup", "inputs", "metrics"),
)

# For each option of hydra/sweeper/sampler: Optuna's class, trimtab's searcher, and trimtab's names for its options.
SAMPLERS: dict[str, tuple[str | None, str, dict[str, str]]] = {
    "auto": (None, "auto", {}),
    "tpe": ("TPESampler", "tpe", {"n_startup_trials": "startup_trials", "n_ei_candidates": "candidates"}),
    "motpe": ("MOTPESampler", "tpe", {"n_startup_trials": "startup_trials"}),
    "gp": ("GPSampler", "gp", {"n_startup_trials": "startup_trials"}),
    "random": ("RandomSampler", "random", {}),
    "qmc": ("QMCSampler", "sobol", {}),
    "grid": ("GridSampler", "grid", {}),
    "cmaes": ("CmaEsSampler", "cmaes", {}),
    "nsgaii": ("NSGAIISampler", "nsga2", {"population_size": "population", "crossover_prob": "crossover"}),
}
