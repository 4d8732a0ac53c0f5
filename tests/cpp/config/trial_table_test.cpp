#include "exchange/trial_table.h"

#include "config/sweeps.h"
#include "core/text.h"

namespace trimtab {
namespace {

class TrialTable : public testing::Test {
 protected:
  ImportedTrials read(const std::string& text) { return parse_trials(sweeps.write("trials.csv", text), text, spec); }

  // Each trial as "STATE STEP PARAMS METRICS".
  std::string summary(const std::string& text) {
    std::vector<std::string> lines;
    for (const ImportedTrial& trial : read(text).trials) {
      lines.push_back(trial.state + " " + std::to_string(trial.step) + " " + to_json(trial.params) + " " +
                      to_json(trial.metrics));
    }
    return join(lines, "\n");
  }

  Sweeps sweeps;
  Spec spec =
      sweeps.load("space: {lr: {type: float, low: 0, high: 10}, n: {type: int, low: 1, high: 9999}, opt: [adam, sgd]}")
          .spec;
};

TEST_F(TrialTable, ExportsComeBackUnchanged) {
  spec = sweeps
             .load(R"(
objective: [{metric: loss, goal: minimize, take: best}, {metric: eval.acc, goal: maximize, take: best}]
space:
  step: {type: float, low: -1, high: 1}
  text: ["=1+1", "'@x", "", " a,\"b\"\r\n", "007", "-", null]
  shape: {type: choice, values: [[1, 2], {a: true}], when: {text: "=1+1"}}
)")
             .spec;
  Value trials;
  for (const Value& text : spec.space[1].values) {
    Params params = Value::map({{"step", -0.1 / 3}, {"text", text}});
    if (text == "=1+1") params.set("shape", Value::map({{"a", true}}));
    trials.push(Value::map({{"id", 0},
                            {"state", "stopped"},
                            {"reason", "+why"},
                            {"source", "tpe"},
                            {"parent", 3},
                            {"params", params},
                            {"value", -2.5},
                            {"values", Value::list({-2.5, 0.9})},
                            {"step", 4},
                            {"attempts", Value::list({Value::map()})},
                            {"metrics", Value::map({{"loss", "NaN"}, {"eval.acc", 0.5}, {"value", "@x"}})}}));
  }
  std::string csv;
  const TrialViews views = [&trials](const auto& visit) {
    for (const Value& trial : trials.items()) visit(trial);
  };
  write_trials_as_csv(views, spec, [&csv](std::string_view line) { csv += line; });
  EXPECT_TRUE(contains(csv,
                       "id,state,value,step,source,reason,params.step,params.text,params.shape,metrics.loss,"
                       "metrics.eval.acc,metrics.value,values.1\n"
                       R"(0,stopped,-2.5,4,tpe,'+why,-0.03333333333333333,'=1+1,"{""a"":true}",NaN,0.5,'@x,0.9)"));
  for (const std::string& text : {csv, to_json(trials, 2)}) {
    const ImportedTrials imported = read(text);
    EXPECT_EQ(imported.warnings, std::vector<std::string>());
    ASSERT_EQ(imported.trials.size(), trials.items().size());
    for (std::size_t index = 0; index < imported.trials.size(); ++index) {
      EXPECT_EQ(imported.trials[index].params, trials.items()[index]["params"]);
      EXPECT_EQ(imported.trials[index].metrics, Value::map({{"loss", -2.5}, {"eval.acc", 0.9}, {"value", "@x"}}));
      EXPECT_EQ(imported.trials[index].state, "stopped");
      EXPECT_EQ(imported.trials[index].step, 4);
    }
  }
}

TEST_F(TrialTable, ReadsTablesAsPeopleAndOtherToolsWriteThem) {
  const char* const texts[] = {
      "lr,n,opt,loss\n0.5,1024,adam,-0.25\n",
      "\xef\xbb\xbf"
      "opt, N ,LR,value\r\n\r\n adam ,1024.0,5E-01,\xe2\x88\x92"
      "0.25\r\n,,,\r\n",
      "sep=;\nlr;n;opt;loss\n0,5;1.024;adam;-0,25",
      "Results, March\n\nlr\tn\topt\tloss\t\r0.5\t1,024\tadam\t-25%\t\r",
      "\"lr\",\"n\",\"opt\",\"loss\",\"reason\"\n\"0,5\",\"1 024\",\"adam\",\"-0,25\",\"two\nlines\"\n",
      ",number,value,datetime_start,duration,params_lr,params_n,params_opt,state\n0,0,-0.25,2024-01-01,0 "
      "days,0.5,1024,adam,COMPLETE\n",
      R"({"params": {"lr": 0.5, "n": 1024.0, "opt": "adam"}, "value": -0.25})",
      R"([{"lr": "0.5", "n": 1024, "opt": "adam", "loss": -0.25}])",
      R"({"trials": [{"id": "x", "parameter": {"lr": 0.5, "n": 1024, "opt": "adam"}, "metrics": {"loss": "-0.25"}}]})",
  };
  for (const char* text : texts) {
    EXPECT_EQ(summary(text), R"(succeeded 0 {"lr":0.5,"n":1024,"opt":"adam"} {"loss":-0.25})") << text;
    EXPECT_EQ(read(text).warnings, std::vector<std::string>()) << text;
  }
}

TEST_F(TrialTable, KeepsWhatItCanAndSaysWhatItDid) {
  const std::string text =
      "lr,n,opt,value,state\n50,1,adam,1,COMPLETE\n60,1,adam,2,PRUNED\n1,1,adam,,RUNNING\n1,2,sgd,NA,\n1,3,sgd,,FAIL\n";
  EXPECT_EQ(summary(text), R"(succeeded 0 {"lr":50,"n":1,"opt":"adam"} {"loss":1}
stopped 0 {"lr":60,"n":1,"opt":"adam"} {"loss":2}
failed 0 {"lr":1.0,"n":2,"opt":"sgd"} {}
failed 0 {"lr":1.0,"n":3,"opt":"sgd"} {})");
  const std::vector<std::string> warnings = read(text).warnings;
  ASSERT_EQ(warnings.size(), 3);
  EXPECT_TRUE(contains(warnings[0], ":2:1: this trial is kept, though outside the space (so are 1 more): 'lr' is not"));
  EXPECT_TRUE(contains(warnings[1], ":4:1: this trial is left out: it had not finished"));
  EXPECT_TRUE(contains(warnings[2], ":5:1: this trial is imported as failed"));
}

TEST_F(TrialTable, TheMetricWinsOverAnotherObjectivesValue) {
  const std::string text = "lr,n,opt,value,loss\n1,1,sgd,0.9,0.2\n";
  EXPECT_EQ(read(text).trials.at(0).metrics["loss"], Value(0.2));
  spec.objectives[0].take = Objective::Take::kBest;
  EXPECT_EQ(read(text).trials.at(0).metrics["loss"], Value(0.2));
}

TEST_F(TrialTable, ErrorsGiveTheLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"lr,n,opt,loss\n1,1,\"a\nb\",1\nfast,1,sgd,1\n", ":4:1: 'lr' must be a number (found \"fast\")"},
      {"lr,n,opt,loss\n1,1,sgd,good\n", ":2:1: 'loss' must be a number"},
      {"lr,n,opt,loss\n0,5,1,sgd,1\n", ":2:11: this line has 5 cells, but the header has 4"},
      {"lr,n,opt,loss\n1,1,\"sgd,1\n", ":2:5: this quote is never closed"},
      {"lr,n,opt,loss\n1,1,sgd,\"1,024\"\n", ":2:9: '1,024' can mean 1024 or 1.024"},
      {"lr,n,lr,loss\n1,1,1,1\n", ":1:6: the column 'lr' appears twice"},
      {"lr,n,opt,score\n1,1,sgd,1\n", "no trial here has a value for the objective 'loss'"},
      {"lr,loss,state\n1,1,sucess\n", ":2:1: unknown state \"sucess\""},
      {"lr,loss,step\n1,1,-1\n", ":2:1: 'step' must be a whole number"},
      {"1,2,3\n", "no header line"},
      {"\n", "the file is empty"},
      {"{\"lr\": 1, \"loss\": 1}\n{\"lr\": oops\n{\"lr\": 2, \"loss\": 1}\n",
       ":2:1: the trial that starts here is not valid JSON"},
      {"[{\"lr\": 1, \"loss\": 1},\n", "never closed"},
      {"[1]", ":1:2: the trial that starts here is not an object"},
  };
  for (const auto& one : cases) EXPECT_TRUE(contains(refusal_of([&] { read(one.first); }), one.second));
}

}  // namespace
}  // namespace trimtab
