#include <algorithm>

#include "config/sweeps.h"
#include "core/text.h"
#include "dialects/dialects.h"

namespace trimtab {
namespace {

using namespace std::string_literals;

std::size_t error_count(const std::string& message) {
  return static_cast<std::size_t>(
      std::ranges::count_if(split(message, '\n'), [](const std::string& line) { return !line.starts_with(' '); }));
}

Value constant(const std::string& yaml) {
  return Sweeps().load("space:\n  x:\n    type: constant\n    value: " + yaml).spec.space[0].values.at(0);
}

TEST(Document, TypesScalarsAsYaml12Does) {
  const std::pair<const char*, const char*> cases[] = {{"1e-5", "1e-05"},
                                                       {"1E3", "1000.0"},
                                                       {".5", "0.5"},
                                                       {"+7", "7"},
                                                       {"010", "10"},
                                                       {"0o17", "15"},
                                                       {"0x1F", "31"},
                                                       {"-.inf", "\"-Infinity\""},
                                                       {"no", "\"no\""},
                                                       {"on", "\"on\""},
                                                       {"True", "true"},
                                                       {"~", "null"},
                                                       {"1_000", "\"1_000\""},
                                                       {"'12'", "\"12\""},
                                                       {"!!str 12", "\"12\""},
                                                       {"!!float 1", "1.0"},
                                                       {"nan", "\"nan\""},
                                                       {"1.2.3", "\"1.2.3\""},
                                                       {"e5", "\"e5\""},
                                                       {"12:30", "\"12:30\""},
                                                       {"2024-01-02", "\"2024-01-02\""}};
  for (const auto& [yaml, json] : cases) EXPECT_EQ(to_json(constant(yaml)), json) << yaml;
}

TEST(Document, ExpandsAnchorsAndMerges) {
  const Space space =
      Sweeps()
          .load("space:\n  a: &range {type: int, low: 1, high: 9}\n  b: *range\n  c: {high: 3, <<: *range}")
          .spec.space;
  EXPECT_EQ(space[1].high, 9);
  EXPECT_EQ(space[2].low, 1);
  EXPECT_EQ(space[2].high, 3);
}

TEST(Document, ReadsFilesHoweverTheyWereSaved) {
  const Sweeps sweeps;
  const std::string text = "command: caf\xc3\xa9\nobjective: {metric: loss, goal: minimize}\nspace: {x: [1, 2]}\n";
  std::string utf16 = "\xff\xfe";
  for (const char character : "command: caf\xe9" + text.substr(text.find('\n'))) utf16 += {character, '\0'};
  const std::string json =
      "\t{\n\t\"command\":\t\"caf\\u00e9\",\n\t\"objective\":{\"metric\":\"loss\",\"goal\":\"minimize\"},\n"
      "\t\"space\":{\"x\":[1,2]}}";
  const Value wanted = to_value(sweeps.load_exactly(text).spec);
  for (const std::string& variant : {"\xef\xbb\xbf" + text, join(split(text, '\n'), "\r\n"),
                                     join(split(text, '\n'), "\r"), utf16, json, "%YAML 1.2\n---\n" + text + "---\n"}) {
    EXPECT_EQ(to_value(sweeps.load_exactly(variant).spec), wanted) << variant;
  }
}

TEST(Document, ReadsJsonThatIsNoYaml) {
  const std::string start = R"({"command": "\ud83d\ude00 \\ud83d )"
                            "\x7f\u2028"
                            R"(", "objective": {"metric": "a", "goal": "minimize"}, )";
  EXPECT_EQ(Sweeps().load_exactly(start + R"("space": {"x": 1}})").spec.command.line, "\U0001f600 \\ud83d \x7f\u2028");
  EXPECT_TRUE(contains(refusal_of([] { Sweeps().load_exactly(R"({"command": "\ud83d\ude00", "sped": 1})"); }),
                       ":1:29: unknown key"));
}

TEST(Document, BoundsDepthAndAliases) {
  EXPECT_TRUE(contains(Sweeps().errors("env: " + std::string(100'000, '[')), "levels deep"));
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    const std::vector<std::string> aliases(8, "*a" + std::to_string(level - 1));
    bomb += "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [" + join(aliases, ", ") + "]\n";
  }
  EXPECT_TRUE(contains(Sweeps().errors(bomb), "aliases expand to more than"));
}

TEST(Load, ReadsEveryKey) {
  const Sweeps sweeps;
  sweeps.write("data/train.csv", "1\n");
  sweeps.write("base.yaml", "lr: 1\n");
  const LoadedSpec loaded = sweeps.load_exactly(R"(
version: 1
name: digits
command: train ${{ params }} ${{ inputs.data }} ${{ inputs.share }} ${{ trial.config }}
objective: [{metric: acc, goal: maximize, take: best}, {metric: eval.size, goal: minimize}]
constraints: ["latency_ms <= 20"]
space:
  lr: {type: float, low: 1e-5, high: 1e-1, log: true}
  width: {type: int, low: 16, high: 256, step: 16}
  optimizer: [adam, sgd]
  momentum: {type: float, low: 0, high: 0.99, when: {optimizer: sgd}}
  decay: {type: normal, mean: 0, sd: 1}
  epochs: 30
  layers: {type: constant, value: [64, 64]}
start_with: [{lr: 0.01, width: 32.0}, {momentum: 0.9}]
search: auto
scheduler: none
seed: 7
defaults: {lr: 5}
repeat: {fold: 2}
limits: {trials: 1e3, runs: 1500, target: none, patience: 30, concurrency: 4,
         time: 1h30m, trial_time: 90, retries: 1, grace: 500ms, failures: 3, log_size: 1MB}
resources: {gpus: 0.5, cpus: 4, memory: 1.5GB, workers: 1}
checkpoints: {keep: 2, by: best, keep_trials: 5}
executor: {type: local, gpu_ids: [0, GPU-a]}
env: {VERSION: 1.10, EMPTY: ""}
setup: [module load cuda, export A=1]
inputs: {data: {path: data/train.csv, shared: true}, share: 0.8}
code: .
template: base.yaml
params_format: "{name}={value}"
metrics: {patterns: {acc: 'acc=(\S+)', step: 'epoch (\d+)'}}
)");
  EXPECT_EQ(loaded.warnings, std::vector<std::string>());
  EXPECT_EQ(loaded.format, "trimtab");
  EXPECT_EQ(loaded.folder, sweeps.folder());
  EXPECT_EQ(loaded.file, sweeps.folder() + "/sweep.yaml");
  const Value stored = to_value(loaded.spec);
  const Value wanted = parse_json(R"json({
    "name": "digits", "seed": 7, "code": ["."], "params_format": "{name}={value}",
    "objective": [{"metric": "acc", "goal": "maximize", "take": "best"},
                  {"metric": "eval.size", "goal": "minimize", "take": "last"}],
    "constraints": ["latency_ms <= 20"],
    "space": {"lr": {"type": "float", "low": 1e-5, "high": 0.1, "log": true},
              "width": {"type": "int", "low": 16, "high": 256, "step": 16},
              "optimizer": {"type": "choice", "values": ["adam", "sgd"]},
              "momentum": {"type": "float", "low": 0, "high": 0.99, "when": {"optimizer": ["sgd"]}},
              "decay": {"type": "normal", "mean": 0, "sd": 1}, "epochs": {"type": "constant", "value": 30},
              "layers": {"type": "constant", "value": [64, 64]}},
    "start_with": [{"lr": 0.01, "width": 32}, {"momentum": 0.9, "optimizer": "sgd"}],
    "defaults": {"lr": 5}, "repeat": {"fold": [0, 1]},
    "limits": {"trials": 1000, "runs": 1500, "target": null, "patience": 30,
               "concurrency": 4, "time": 5400000, "trial_time": 90000, "retries": 1, "grace": 500,
               "failures": 3, "log_size": 1048576, "drain": false},
    "resources": {"gpus": 0.5, "cpus": 4, "memory": 1610612736, "workers": 1},
    "checkpoints": {"keep": 2, "by": "best", "keep_trials": 5},
    "executor": [{"name": "local", "options": {"gpu_ids": ["0", "GPU-a"]}}],
    "env": {"VERSION": "1.10", "EMPTY": ""}, "setup": ["module load cuda", "export A=1"],
    "inputs": {"data": {"path": "data/train.csv", "shared": true}, "share": {"value": 0.8}},
    "metrics": {"patterns": {"acc": "acc=(\\S+)", "step": "epoch (\\d+)"}, "mlflow": false, "nni": false, "wandb": false}})json");
  for (const auto& [key, value] : wanted.members()) EXPECT_EQ(stored[key], value) << key;
  EXPECT_EQ(loaded.spec.template_document, Value::map({{"lr", 1}}));
  EXPECT_TRUE(loaded.spec.start_with[0]["width"].is_int());
}

TEST(Load, DefaultLimitsFollowTheOtherSettings) {
  const struct {
    const char* text;
    std::optional<std::int64_t> trials, concurrency;
  } cases[] = {{"", 100, 1},
               {"limits: {time: 01:30:00}", {}, 1},
               {"search: grid", {}, 1},
               {"search: {name: list, points: [{lr: 0.5}]}", {}, 1},
               {"limits: {trials: none}", {}, 1},
               {"resources: {gpus: 1}", 100, {}},
               {"resources: {cpus: 2}", 100, {}},
               {"resources: {memory: 1G}", 100, 1}};
  for (const auto& [text, trials, concurrency] : cases) {
    const Spec spec = Sweeps().load(text).spec;
    EXPECT_EQ(spec.limits.trials, trials) << text;
    EXPECT_EQ(spec.limits.concurrency, concurrency) << text;
    EXPECT_EQ(spec.name, "sweep");
  }
}

TEST(Errors, ShowThePlaceTheRuleTheValueAndAWayOut) {
  const Sweeps sweeps;
  EXPECT_EQ(sweeps.errors("space:\n  lr: {type: float, low: 0, high: 1, log: true}"),
            sweeps.folder() + R"(/sweep.yaml:2:26: parameter 'lr' is on a log scale, so 'low' must be above 0 (found 0)
    2 |   lr: {type: float, low: 0, high: 1, log: true}
      |                          ^
  hint: use a positive bound such as 1e-6, or remove 'log: true'; bounds are values, not exponents)");
}

TEST(Errors, EachMistakeGivesOneMessage) {
  const struct {
    std::string text;
    const char *place, *part;
  } cases[] = {
      {"seed: 1\nseed: 2", "2:1", "first given on line 1"},
      {"limits:\n\ttrials: 1", "2:1", "tab"},
      {"name: 'open", "1:7", "never closed"},
      {"command: echo a: b", "1:16", "in quotes"},
      {"metrics: {patterns: {loss: \"(\\S+)\"}}", "1:30", "single quotes"},
      {"command: [train, ${{ params.lr }}]", "1:18", "needs quotes"},
      {"env: {A: x${{ params.lr }}}", "1:11", "needs quotes"},
      {"env: {A: *b}", "1:10", "anchor"},
      {"seed: !secret 1", "1:7", "tag"},
      {"name: caf\xe9 x", "1:10", "UTF-8"},
      {"env: {A: \"a\\0\"}", "1:10", "NUL"},
      {"version: 2\nfuture: 1", "1:10", "update trimtab"},
      {"name: ../up", "1:7", "try 'up'"},
      {"max_trials: 5", "1:1", "'limits.trials'"},
      {"num_samples: 5", "1:1", "'limits.trials'"},
      {"direction: minimize", "1:1", "'objective.goal'"},
      {"objective: {metric: a, direction: minimize}", "1:24", "did you mean 'goal'?"},
      {"objective: {metric: a, goal: max}", "1:30", "did you mean 'maximize'?"},
      {"objective: {metric: a}", "1:1", "'goal' is missing"},
      {"objective: acc", "1:12", "{metric: acc, goal: minimize}"},
      {"objective: {metric: step, goal: minimize}", "1:21", "reserved"},
      {"limits: {trails: 5}", "1:10", "did you mean 'trials'?"},
      {"limits: {gpus: 1}", "1:10", "'resources.gpus'"},
      {"limits: {trials: 0}", "1:18", "write none"},
      {"limits: {trials: 1_000}", "1:18", "without separators"},
      {"limits: {trials: '5'}", "1:18", "remove the quotes"},
      {"limits: {trials: 2.5}", "1:18", "(found 2.5)"},
      {"limits: {time: 2 hrz}", "1:16", "1h30m"},
      {"limits: {time: 1h30}", "1:16", "1h30m"},
      {"limits: {time: -1}", "1:16", "a duration"},
      {"limits: {concurrency: none}", "1:23", "resources.cpus"},
      {"resources: {memory: 16}", "1:21", "add a unit"},
      {"resources: {gpus: 1.5}", "1:19", "fraction below 1"},
      {"resources: {workers: 0}", "1:22", "at least 1"},
      {"resources: {workers: '${{ trial.id }}'}", "1:22", "one parameter's placeholder"},
      {"checkpoints: {by: last}", "1:19", "did you mean 'latest'?"},
      {"constraints: [latency = 20]", "1:15", "latency_ms <= 20"},
      {"metrics: {patterns: {loss: 'loss'}}", "1:28", "one capture group"},
      {"metrics: {patterns: {loss: '(?<=a)(b)'}}", "1:28", "look-around"},
      {"search: bayes", "1:9", "did you mean 'tpe'?"},
      {"search: {name: tpe, gamma: 2}", "1:28", "at most 1"},
      {"search: {name: tpe, startp: 2}", "1:21", "did you mean 'startup'?"},
      {"search: {name: tpe, prior: flt}", "1:28", "did you mean 'flat'?"},
      {"search: {name: list, points: [{opt: adamw}]}", "1:37", "did you mean 'adam'?"},
      {"scheduler: asha", "1:12", "needs the option 'max_step'"},
      {"scheduler: {name: asha, max_t: 3}", "1:25", "did you mean 'max_step'?"},
      {"scheduler: {name: asha, max_step: 3, min_step: 4}", "1:48", "at most 'max_step'"},
      {"scheduler: {name: pbt, mutate: [rl]}", "1:33", "did you mean 'lr'?"},
      {"executor: [local, local]", "1:19", "in the list already"},
      {"executor: {type: local, use_busy_gpus: yes}", "1:40", "write true"},
      {"space: {}", "1:8", "one or more"},
      {"space:\n  x:", "2:3", "has no value"},
      {"space: {x: []}", "1:12", "one or more"},
      {"space: {x: {low: 0, high: 1}}", "1:9", "add 'type: float'"},
      {"space: {model: {depth: [1, 2]}}", "1:9", "'model.depth'"},
      {"space: {x: {type: uniform, low: 0, high: 1}}", "1:19", "did you mean 'float'?"},
      {"space: {x: {type: loguniform, low: 1, high: 2}}", "1:19", "'log: true'"},
      {"space: {x: {type: float, min: 0, high: 1}}", "1:26", "did you mean 'low'?"},
      {"space: {x: {type: float, low:0, high: 1}}", "1:26", "'low: 0'"},
      {"space: {x: {type: float, low: 0,5, high: 1}}", "1:33", "comma"},
      {"space: {x: {type: float, low: 2, high: 1}}", "1:40", "swap"},
      {"space: {x: {type: int, low: 0.5, high: 3}}", "1:29", "'type: float'"},
      {"space: {x: {type: normal, mean: 0, sd: 0}}", "1:40", "above 0"},
      {"constraints: [lr < 1]", "1:15", "move it to 'rules'"},
      {"constraints: [2 * lr < lr + 1]", "1:15", "move it to 'rules'"},
      {"rules: ['lr < 1 and op == 1']", "1:21", "did you mean 'opt'?"},
      {"rules: [lr > 1]", "1:9", "leaves no point"},
      {"rules: [lr < 0.2, lr > 0.3]", "1:19", "together, the rules"},
      {"defaults: {lr: 2}\nrules: [lr < 0.5]", "1:11", "does not allow lr=2"},
      {"rules: [{lr: 1}]", "1:9", "an expression"},
      {"start_with: [{lr: 0.9}]\nrules: [lr < 0.5]", "1:14", "does not allow lr=0.9"},
      {"space: {a: {type: flot}}\nrules: [a > 1]", "1:19", "float"},
      {"space: {a: {type: int, low: 1, high: 2, when: a > 1}}", "1:41", "a -> a"},
      {"space: {m: {type: shares, names: [a]}}", "1:34", "2 to 1000 names"},
      {"space: {m: {type: shares, names: [a, a]}}", "1:38", "twice"},
      {"space: {m: {type: shares, names: [a, b]}, m.a: 1}", "1:9", "the name of another parameter"},
      {"space: {m: {type: shares, names: [a, b]}}\nrules: [m > 0]", "2:9", "as in m.a"},
      {"space: {m: {type: shares, names: [a, b]}}\nstart_with: [{m: {a: 0.5, b: 0.6}}]", "2:14", "sum to 1"},
      {"space: {a: [x], b: {type: int, low: 1, high: 2, when: {aa: x}}}", "1:56", "did you mean 'a'?"},
      {"space: {a: [x], b: {type: int, low: 1, high: 2, when: {a: [x, y]}}}", "1:63", "one of x"},
      {"space: {a: {type: float, low: 0, high: 1}, b: {type: constant, value: 1, when: {a: 0.5}}}", "1:81",
       "never hits"},
      {"space:\n  a: {type: choice, values: [1], when: {b: 1}}\n  b: {type: choice, values: [1], when: {a: 1}}", "2:34",
       "a -> b -> a"},
      {"space: {a: {type: flot}, b: {type: constant, value: 1, when: {a: 1}}}\nstart_with: [{a: 1}]\n"
       "command: t ${{ params.a }}",
       "1:19", "did you mean 'float'?"},
      {"start_with: [{lr: 2}]", "1:19", "from 0 to 1"},
      {"start_with: [{a: x, b: 1}]\nspace: {a: [x, y], b: {type: constant, value: 1, when: {a: y}}}", "1:21",
       "active only when"},
      {"command: t ${{ params.rl }}", "1:12", "did you mean 'lr'?"},
      {"command: |\n  t ${{ params.lr }}\n  t ${{ lr }}", "3:5", "did you mean ${{ params.lr }}?"},
      {"command: t ${{ params.lr", "1:12", "never closed"},
      {"command: t ${{ inputs.data }}", "1:12", "declare it"},
      {"command: t ${{ trial.config }}", "1:12", "no 'template'"},
      {"command: echo it's", "1:10", "' is never closed"},
      {"command: []", "1:10", "a shell line"},
      {"env: {A-B: 1}", "1:7", "cannot name"},
      {"env: {TRIMTAB_PARAMS: 1}", "1:7", "itself"},
      {"params_format: --{key} {value}", "1:16", "{name}"},
      {"inputs: {data: {path: sweep.yml}}", "1:23", "did you mean 'sweep.yaml'?"},
      {"code: [nowhere]", "1:8", "a path that exists"},
      {"template: nowhere.yaml\ncommand: t ${{ trial.config }}", "1:11", "a path that exists"},
  };
  const Sweeps sweeps;
  for (const auto& [text, place, part] : cases) {
    SCOPED_TRACE(text);
    const std::string message = sweeps.errors(text);
    EXPECT_EQ(error_count(message), 1) << message;
    EXPECT_TRUE(contains(message, "sweep.yaml:"s + place + ": "));
    EXPECT_TRUE(contains(message, part));
    EXPECT_TRUE(contains(message, "\n  hint: "));
  }
}

TEST(Errors, ComeAllAtOnceAndInOrder) {
  const std::string message = refusal_of([] {
    Sweeps().load_exactly(
        "limits: {trials: x}\ncommand: [t, ${{ params.a }}, ${{ params.b }}]\nspcae: {a: 1}\nobjectiv: 1\n");
  });
  EXPECT_EQ(error_count(message), 5) << message;
  EXPECT_LT(message.find(":1:18"), message.find(":2:14"));
  EXPECT_LT(message.find(":2:31"), message.find(":3:1"));
}

TEST(Errors, CannotSteerATerminal) {
  const std::string message = Sweeps().errors("\"a\\e[2J\": 1\nname: a\x1b[2J");
  EXPECT_TRUE(contains(message, "\\x1b"));
  EXPECT_EQ(message.find('\x1b'), std::string::npos);
}

TEST(Errors, NameFilesThatHoldNoSweep) {
  const Sweeps sweeps;
  EXPECT_TRUE(contains(refusal_of([&] { sweeps.load_exactly("# nothing\n"); }), "the file is empty"));
  EXPECT_TRUE(contains(refusal_of([&] { sweeps.load_exactly("- a\n"); }), "a YAML or JSON map"));
  EXPECT_TRUE(contains(refusal_of([&] { sweeps.load_exactly("{\n// why\n\"a\": 1}"); }), ":3:1: unknown key 'a'"));
  EXPECT_TRUE(contains(refusal_of([&] { load_spec(sweeps.folder() + "/sweep.yml", {}); }), "sweep.yaml'?"));
  EXPECT_TRUE(contains(refusal_of([&] { load_spec(sweeps.folder(), {}); }), "it is a folder"));
}

TEST(Errors, AreAllThatDamagedFilesCause) {
  const Sweeps sweeps;
  const std::string sound = starter_config();
  const std::vector<std::string> pieces =
      split("{ } [ ] : , ' \" & * ! \n \t ${{ }} - # < \\ ` $( 1e999 null \xff", ' ');
  Random random(1);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string text = sound;
    for (int edit = 0; edit < 3; ++edit) {
      text.replace(random.below(text.size()), random.below(4), pieces[random.below(pieces.size())]);
    }
    refused += refusal_of([&] { sweeps.load_exactly(text); }).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 100);
  EXPECT_LT(refused, 500);
}

// config-ignored-key
TEST(FieldCase, config_ignored_key) {
  const std::string two = "objective: [{metric: a, goal: minimize}, {metric: b, goal: minimize}]\n";
  const std::pair<std::string, const char*> cases[] = {
      {"executor: {type: local, use_busy_gpus: true}",
       ":1:25: 'executor.use_busy_gpus' has no effect without 'resources.gpus'"},
      {"resources: {gpus: 0.5}\nlimits: {concurrency: 1}", "while 'limits.concurrency' is 1"},
      {"resources: {gpus: 1}\nenv: {CUDA_VISIBLE_DEVICES: 0}", "conflicts with 'resources.gpus'"},
      {"resources: {workers: 2}\nenv: {MASTER_ADDR: a}", "wherever its rank 0 runs"},
      {"resources: {workers: 2}\nenv: {MASTER_PORT: 1}", "'env.MASTER_PORT' has no effect"},
      {"resources: {workers: 2}\ncommand: venv/bin/torchrun t.py", "torchrun would start more"},
      {"params_format: '{name}={value}'", "without ${{ params }}"},
      {"template: base.yaml", "without ${{ trial.config }}"},
      {"template: base.yaml\ncommand: t ${{ trial.config }}\nspace: {modle.depth: 1}", "did you mean 'model'?"},
      {"inputs: {share: 0.8}", "nothing uses ${{ inputs.share }}"},
      {"inputs: {a: base.yaml}\ncommand: t ${{ inputs.a }}", "write {path: base.yaml}"},
      {"limits: {trials: 2, concurrency: 3}", "'limits.trials' is 2"},
      {"limits: {time: 1m, trial_time: 1h}", "'limits.time' is 1m"},
      {"limits: {trials: 1}\nstart_with: [{lr: 0}, {lr: 1}]", "2 parameter sets in 'start_with'"},
      {"checkpoints: {keep_trials: 500}", "'limits.trials' is only 100"},
      {two + "scheduler: {name: asha, max_step: 3}", "watches only the first objective, 'a'"},
      {two + "search: tpe", "choose from auto, grid"},
      {"space: {x: {type: int, low: 1, high: 100, step: 10}}", "end at 91"},
      {"space: {x: [1, 2, 1]}", "repeating 1"},
      {"space: {x: 1e-5..1e-1}", "constant text"},
      {"space: {a: [1, 2], b: {type: constant, value: 1, when: a > 2}}", "'b' is never active"},
      {"space: {a: [1, 2], b: {type: constant, value: 1, when: a > 1}}\nrules: a < 2", "'b' is never active"},
      {"space: {a: x, b: {type: constant, value: 1, when: {a: y}}}", "'b' is never active"},
      {"space: {a: [x, y], b: {type: constant, value: 1, when: {a: x}}, c: {type: constant, value: 1, when: {a: y, b: "
       "1}}}",
       "'c' is never active"},
      {"metrics: {patterns: {los: '(.)'}}", "did you mean it by 'los'?"},
      {"metrics: {patterns: {step: '(.)'}}", "without one for a metric"},
      {"command: t ${params.lr}", "is not a placeholder"},
      {"command: [python train.py]", "one program"},
      {"env: {PATH: 'bin:$PATH'}", "is not expanded"},
  };
  const Sweeps sweeps;
  sweeps.write("base.yaml", "model: {depth: 2}\n");
  for (const auto& [text, part] : cases) {
    const std::vector<std::string> warnings = sweeps.load(text).warnings;
    EXPECT_EQ(warnings.size(), 1) << text;
    EXPECT_TRUE(contains(join(warnings, "\n"), part)) << text;
  }
}

// space-log-convention
TEST(FieldCase, space_log_convention) {
  const Sweeps sweeps;
  EXPECT_TRUE(contains(sweeps.errors("space: {lr: {type: float, low: -9, high: -2, log: true}}"),
                       "bounds are values, not exponents: for these powers of 10 write low: 1e-09, high: 0.01"));
  EXPECT_TRUE(contains(sweeps.errors("space: {n: {type: int, low: 0, high: 8, log: true}}"), "such as 1,"));
  EXPECT_TRUE(contains(sweeps.errors("space: {lr: {type: float, low: 1e-300, high: 1e300, log: true}}"), "overflow"));
  EXPECT_TRUE(contains(sweeps.errors("space: {lr: {type: float, low: 1, high: 1e999, log: true}}"), "finite"));
  EXPECT_TRUE(contains(sweeps.errors("space: {lr: {type: normal, mean: 1000, sd: 1, log: true}}"), "exponents of e"));
  EXPECT_EQ(sweeps.load("space: {lr: {type: float, low: 0.0001, high: 1000, log: true}}").spec.space[0].describe(),
            "a number from 0.0001 to 1000 on a log scale");
}

TEST(Overrides, ReplaceAndExtendTheFile) {
  const Spec spec =
      Sweeps()
          .load("search: tpe\nlimits: {trials: 5, retries: 2}",
                {"limits.trials=20", "search.startup=3", "name=007", "scheduler={name: asha, max_step: 9}"})
          .spec;
  EXPECT_EQ(spec.limits.trials, 20);
  EXPECT_EQ(spec.limits.retries, 2);
  EXPECT_EQ(spec.search, (Component{"tpe", Value::map({{"startup", 3}})}));
  EXPECT_EQ(spec.scheduler.options["max_step"], Value(9));
  EXPECT_EQ(spec.name, "007");
  EXPECT_TRUE(contains(refusal_of([] { Sweeps().load("", {"limits.trials=many"}); }),
                       "in 'limits.trials=many': 'limits.trials' must be a whole number (found 'many')"));
}

LoadedSpec inline_sweep(std::vector<std::string> parameters, std::vector<std::string> command = {"train"}) {
  return load_inline({std::move(command), std::move(parameters), {{.metric = "loss"}}, {}}, test_schemas());
}

TEST(Inline, ReadsEachFormOfParameter) {
  const std::pair<const char*, const char*> cases[] = {
      {"x=1e-5..1e-1:log", R"({"type":"float","low":1e-05,"high":0.1,"log":true})"},
      {"x=-5..5", R"({"type":"int","low":-5,"high":5})"},
      {"x=16..256:step=16", R"({"type":"int","low":16,"high":256,"step":16})"},
      {"x=0..1:step=0.5", R"({"type":"float","low":0.0,"high":1.0,"step":0.5})"},
      {"x=1..8:float", R"({"type":"float","low":1.0,"high":8.0})"},
      {"x=adam, 2,true", R"({"type":"choice","values":["adam",2,true]})"},
      {"x=[[1], [1, 2]]", R"({"type":"choice","values":[[1],[1,2]]})"},
      {"x={type: normal, mean: 0, sd: 2}", R"({"type":"normal","mean":0.0,"sd":2.0})"},
      {"x=30", R"({"type":"constant","value":30})"},
      {"x=../a=b", R"({"type":"constant","value":"../a=b"})"},
      {"x='a,b'", R"({"type":"constant","value":"a,b"})"}};
  for (const auto& [text, json] : cases) EXPECT_EQ(to_json(to_value(inline_sweep({text}).spec.space)["x"]), json);
  EXPECT_TRUE(contains(inline_sweep({"dropout=0..1"}).warnings.at(0), "only 0 and 1"));
}

TEST(Inline, ExplainsMistakes) {
  const std::pair<const char*, const char*> cases[] = {
      {"lr", "NAME=VALUE"},    {"lr=", "has no value"},   {"lr=1..x", "must be a number"}, {"lr=0..1:log", "above 0"},
      {"n=1..9:2", ":step=2"}, {"o=a,,b", "extra comma"}, {"o=[a", "not well-formed"}};
  for (const auto& one : cases) {
    EXPECT_TRUE(contains(refusal_of([&] { inline_sweep({one.first}); }), one.second));
  }
  EXPECT_TRUE(contains(refusal_of([] { inline_sweep({"a=1", "a=2"}); }), "in 'a=2': parameter 'a' is given twice"));
  EXPECT_EQ(error_count(refusal_of([] { load_inline({}, test_schemas()); })), 3);
}

TEST(Inline, TakesItsNameAndKindOfCommandFromTheWords) {
  EXPECT_EQ(inline_sweep({"a=1"}, {"python3", "-u", "src/train.py"}).spec.name, "train");
  EXPECT_EQ(inline_sweep({"a=1"}, {"python", "-m", "pkg.fit"}).spec.name, "fit");
  const Spec line = inline_sweep({"a=1"}, {"A=1 ./bench ${{ params }}"}).spec;
  EXPECT_EQ(line.name, "bench");
  EXPECT_EQ(line.command.line, "A=1 ./bench ${{ params }}");
  EXPECT_EQ(inline_sweep({"a=1"}, {"./bench", "a b"}).spec.command.words, (std::vector<std::string>{"./bench", "a b"}));
}

TEST(Settings, ChangeOnlyWhatIsNamed) {
  Spec spec = Sweeps()
                  .load(
                      "search: {name: tpe, gamma: 0.5}\nlimits: {time: 90.5, grace: 0}\nresources: {gpus: 1}\n"
                      "executor: {type: local, gpu_ids: [1]}")
                  .spec;
  const Spec changed =
      apply_settings(spec, {"limits.concurrency=8", "search.startup=4", "resources.memory=2G"}, test_schemas());
  spec.limits.concurrency = 8;
  spec.search.options.set("startup", 4);
  spec.resources.memory_bytes = std::int64_t{2} << 30;
  EXPECT_EQ(to_value(changed), to_value(spec));

  std::vector<std::string> warnings;
  const Spec other =
      apply_settings(spec, {"search=grid", "limits.time=none", "limits.trials=2"}, test_schemas(), &warnings);
  EXPECT_EQ(other.search, Component{"grid"});
  EXPECT_EQ(other.limits.time, std::nullopt);
  EXPECT_TRUE(contains(join(warnings, "\n"), "'limits.concurrency' (8) is never reached"));
}

TEST(Settings, RefuseOtherKeysWithTheReason) {
  const Spec spec = Sweeps().load("").spec;
  const std::pair<const char*, const char*> cases[] = {{"command=x", "changes what the results mean"},
                                                       {"space.lr=1", "when a run starts"},
                                                       {"concurrency=2", "'limits.concurrency'"},
                                                       {"limits.concurency=2", "did you mean 'concurrency'?"},
                                                       {"limits.trials", "NAME=VALUE"},
                                                       {"limits=3", "must be a map"}};
  for (const auto& one : cases) {
    EXPECT_TRUE(contains(refusal_of([&] { apply_settings(spec, {one.first}, test_schemas()); }), one.second));
  }
}

TEST(Values, AreCheckedLikeFiles) {
  const Space space = load_space(parse_json(R"({"n": {"type": "int", "low": 1, "high": 3}, "o": ["a", "b"]})"));
  EXPECT_EQ(space[1].values.size(), 2);
  EXPECT_EQ(refusal_of([] { load_space(parse_json(R"({"n": {"type": "int", "low": "1", "high": 3}})")); }),
            "'space.n.low' must be a number (found \"1\")\n  hint: remove the quotes");
  const Schemas schemas = test_schemas();
  EXPECT_EQ(load_component(parse_json(R"({"name": "pbt", "mutate": "n"})"), "scheduler", schemas.schedulers, space),
            (Component{"pbt", Value::map({{"mutate", Value::list({"n"})}})}));
  EXPECT_TRUE(contains(refusal_of([&] { load_component("tep", "search", schemas.searchers, space); }), "'tpe'"));
}

TEST(Assignments, AreTypedByTheirParameters) {
  const Space space =
      Sweeps()
          .load(
              "space: {lr: {type: float, low: 0, high: 1}, n: {type: int, low: 1, high: 9}, v: ['1', x],"
              " on: [true, false], shape: [[1], [1, 2]], none: [null, a]}")
          .spec.space;
  EXPECT_EQ(to_json(parse_assignments(space, {"lr=1", "n=3.0", "v=1", "on=True", "shape=[1,2]", "none=None"})),
            R"({"lr":1.0,"n":3,"v":"1","on":true,"shape":[1,2],"none":null})");
  const std::string message = refusal_of([&] { parse_assignments(space, {"rl=1", "n", "v=x", "v=1"}); });
  EXPECT_EQ(error_count(message), 3);
  EXPECT_TRUE(contains(message, "did you mean 'lr'?"));
}

TEST(SweepName, NeedsOnlySoundSyntax) {
  const Sweeps sweeps;
  EXPECT_EQ(sweep_name(sweeps.write("a.yaml", "name: digits\nspace: broken\n"), all_dialects()), "digits");
  EXPECT_EQ(sweep_name(sweeps.write(".my.sweep.yaml", "space: broken\n"), all_dialects()), "my.sweep");
}

}  // namespace
}  // namespace trimtab
