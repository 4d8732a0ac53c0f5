#include "config/invocation.h"

#include "config/sweeps.h"
#include "core/text.h"
#include "os/process.h"

namespace trimtab {
namespace {

using Words = std::vector<std::string>;

class Shell : public testing::Test {
 protected:
  // `keys` are further lines of the file. The text parameter x may be given any value.
  Spec load(const Value& command, const std::string& keys = "") {
    return sweeps
        .load("command: " + to_json(command) + "\n" + keys +
              "\nspace: {x: [a], n: {type: int, low: -9, high: 9}, model.depth: 2}")
        .spec;
  }

  [[nodiscard]] TrialContext context(const Params& params) const {
    return {{7, 1}, params, "/trials/7", sweeps.folder()};
  }

  os::Captured execute(const Invocation& invocation) {
    Words env = {"PATH=" + os::environment_variable("PATH").value_or("/usr/bin:/bin"), "LC_ALL=C"};
    for (const auto& [name, value] : invocation.env) env.push_back(std::string(name).append("=").append(value));
    return os::run_program({.argv = invocation.argv, .env = env, .working_dir = sweeps.folder()}, 60'000);
  }

  os::Captured run(const Spec& spec, const Params& params) { return execute(render_invocation(spec, context(params))); }

  // Also checks that the line which is shown to people does the same.
  std::string output(const Spec& spec, const Params& params) {
    const os::Captured result = run(spec, params);
    EXPECT_TRUE(result.succeeded()) << result.errors;
    if (spec.setup.empty()) {
      const std::string shown = display_command(spec, context(params));
      EXPECT_EQ(execute({.argv = {"/bin/sh", "-c", shown}}).output, result.output) << shown;
    }
    return result.output;
  }

  Sweeps sweeps;
};

// Scripts that print "<", the value of @ and ">".
std::vector<std::string> surroundings() {
  std::vector<std::string> scripts = {
      R"(printf '<%s>' @)",
      R"(printf %s \<@\>)",
      R"(printf %s '<@>')",
      R"(printf %s "<@>")",
      R"(printf %s "<"'@'">" # it's @)",
      R"(v=@; printf %s "<$v>")",
      R"(: "it's" 'a "' \' \" a#b $# ${#v}; printf %s "<@>")",
      R"sh(printf %s "$(printf %s "<@>")")sh",
      R"sh(printf %s "$(printf '<%s>' @)")sh",
      R"sh(printf %s "$( (case a in a) : ;; (b) : ;; esac); printf %s '<@>')")sh",
      R"sh(printf %s "$(case a in a) printf '<';; esac)@>")sh",
      R"(printf %s "`printf '<%s>' @`")",
      R"(printf %s "`printf %s \"<@>\"`")",
      R"(v=`printf %s '<@>'`; printf %s "$v")",
      R"(printf %s "<${unset:-@}>")",
      R"(printf %s "<${unset:-"@"}>")",
      R"(printf '<%s>' ${unset:-'@'})",
      R"(v=@"<"; printf %s "${v#@}@>")",
      R"(: $((1 << 2)); printf %s '<@>')",
      "printf %s \"$(cat <<END\n<@>\nEND\n)\"",
      "cat <<END | head -c -1\n<@>\nEND",
      "cat <<-'END' | tail -c +11 | head -c -1\n\t$a `b` \\\\\n\t<@>\n\tEND",
      ": <<A <<\\B\nit's\nA\n\"\nB\nprintf %s \"<@>\"",
      "f() {\n  printf '<%s>' \\\n    @\n}\nf",
  };
  for (std::string& script : scripts) script = join(split(script, '@'), "${{ params.x }}");
  return scripts;
}

TEST_F(Shell, PassesHostileValuesByteForByte) {
  const Words values = {"",
                        "plain",
                        "a  b\t*",
                        "$(touch ran)`touch ran`;touch ran",
                        "'; touch ran #\"; touch ran #",
                        "\\n\\",
                        "a\nEND\ntouch ran\n",
                        "-n ~ {a,b} $HOME ${{ params.x }} é€\x01\x7f!"};
  for (const std::string& script : surroundings()) {
    const Spec spec = load(script);
    for (const std::string& value : values) {
      EXPECT_EQ(output(spec, Value::map({{"x", value}})), "<" + value + ">") << script;
    }
  }
  EXPECT_FALSE(os::exists(sweeps.folder() + "/ran"));
}

TEST_F(Shell, PassesRandomValuesInRandomScripts) {
  const Words pieces = split("'|\"|\\|$|`|(|)|{|}|;|&|<|>|#|*|?|[| |\t|\n|a|END|$(touch ran)|é|\u0081|=|~|%s", '|');
  const Words scripts = surroundings();
  Random random(3);
  for (int round = 0; round < 120; ++round) {
    std::string value;
    for (std::size_t count = random.below(12); count > 0; --count) value += pieces[random.below(pieces.size())];
    std::string script = scripts[random.below(scripts.size())];
    if (random.chance(0.5)) script.insert(0, "printf %s \"$(").append("\n)\"");
    script += "\n" + scripts[random.below(scripts.size())];
    const Spec specs[] = {load(script), load(Value::list({"bash", "-c", script})),
                          load(":", "setup: " + to_json(script))};
    const std::string once = "<" + value + ">";
    EXPECT_EQ(output(specs[round % 3], Value::map({{"x", value}})), once + once) << script;
  }
  EXPECT_FALSE(os::exists(sweeps.folder() + "/ran"));
}

TEST_F(Shell, RefusesPlacesWhereAValueWouldBeRead) {
  const std::pair<const char*, const char*> cases[] = {{"echo $((1 + @))", "arithmetic"},
                                                       {"((@))", "arithmetic"},
                                                       {"echo ${a[@]}", "arithmetic"},
                                                       {"echo ${a:@}", "arithmetic"},
                                                       {"let a=@", "arithmetic"},
                                                       {"a=1 eval 'echo @'", "as shell code"},
                                                       {"if :; then trap \"@\" 0; fi", "as shell code"},
                                                       {"echo \\@", "backslash"},
                                                       {"echo $'@'", "disagree"},
                                                       {"cat <<@\n@", "delimiter"},
                                                       {"cat <<'A B'\n@\nA B", "unusual delimiter"},
                                                       {"${{ params }} t", "run as a program"}};
  for (const auto& one : cases) {
    const std::string script = join(split(one.first, '@'), "${{ params.x }}");
    EXPECT_TRUE(contains(refusal_of([&] { load(script); }), one.second)) << script;
  }
}

TEST_F(Shell, ComputesOnlyWithWholeNumbers) {
  const Spec spec = load("echo $((2 * ${{ params.n }} - ${{ trial.id }}))");
  EXPECT_EQ(output(spec, Value::map({{"n", -3}})), "-13\n");
  EXPECT_THROW(run(spec, Value::map({{"n", "a[$(touch ran)]"}})), InputError);
}

TEST_F(Shell, SpellsAllParametersAsSeparateWords) {
  const Params params = Value::map({{"x", "a {name} b"}, {"model.depth", Value::list({1, true})}});
  const std::string words = "<--x><a {name} b><--model.depth><[1,true]>";
  EXPECT_EQ(output(load("printf '<%s>' ${{params}}"), params), words);
  EXPECT_EQ(output(load(Value::list({"printf", "<%s>", "${{ params }}"})), params), words);
  EXPECT_EQ(output(load("printf '<%s>' ${{ params }}", "params_format: '+{name}={value}'"), params),
            "<+x=a {name} b><+model.depth=[1,true]>");
  EXPECT_EQ(output(load("v=${{ params }}; printf '<%s>' \"$v\""), params), "<--x a {name} b --model.depth [1,true]>");
}

TEST_F(Shell, FillsInEveryPlaceholder) {
  sweeps.write("data/a b.csv", "");
  const Spec spec = load(
      "printf '<%s>' ${{ params.model.depth }} ${{ params.x }} ${{ inputs.data }} ${{ inputs.share }} "
      "${{ trial.id }}.${{ trial.attempt }} ${{ trial.dir }} '$${{ x }}' \"$N\"",
      "inputs: {data: {path: ./data/a b.csv}, share: 0.5}\nenv: {N: '$(n) ${{ params.n }}'}");
  EXPECT_EQ(output(spec, Value::map({{"model.depth", 2}, {"n", 1e-5}})),
            "<2><><" + sweeps.folder() + "/data/a b.csv><0.5><7.1></trials/7><${{ x }}><$(n) 1e-05>");
}

// space-int-type
TEST_F(Shell, space_int_type) {
  for (const std::string type : {"int", "float"}) {
    const Spec spec = sweeps
                          .load("command: echo ${{ params.batch }} ${{ params }}\nspace: {batch: {type: " + type +
                                ", low: 32.0, high: 256.0, step: 1.0}}\nstart_with: [{batch: 96.0}]")
                          .spec;
    for (const Params& params :
         {spec.start_with[0], spec.space.decode({96}), parse_assignments(spec.space, {"batch=96.0"})}) {
      EXPECT_EQ(output(spec, params), "96 --batch 96\n");
      EXPECT_EQ(to_json(params), R"({"batch":96})");
    }
  }
}

TEST_F(Shell, ShowsPlainValuesWithoutQuotes) {
  const Params params = Value::map({{"x", "it's"}, {"n", -1}});
  EXPECT_EQ(display_command(load("train --n=${{ params.n }} ${{ params.x }}\n"), context(params)),
            R"(train --n=-1 'it'\''s')");
  EXPECT_EQ(display_command(load(Value::list({"train", "${{ params }}"}), "env: {A: b c}"), context(params)),
            R"(A='b c' train --x 'it'\''s' --n -1)");
}

TEST_F(Shell, SetupReachesTheCommand) {
  sweeps.write("activate", "export FROM_FILE=\"$#\"; false; true\n");
  const std::string setup =
      "setup: |\n  export A=${{ params.x }}\n  source ./activate\n  if false\n  then :\n  else B=1\n  fi\n"
      "  false ||\n    export B\n  # a comment\n";
  const Params params = Value::map({{"x", "a  b"}});
  EXPECT_EQ(output(load("echo \"$A\" $B $FROM_FILE", setup), params), "a  b 1 0\n");
  EXPECT_EQ(output(load(Value::list({"printenv", "A", "B", "FROM_FILE"}), setup), params), "a  b\n1\n0\n");
  EXPECT_EQ(output(load(Value::list({"printf", "<%s>", "* $A", "${{ params.x }}", ""}), setup), params),
            "<* $A><a  b><>");
}

TEST_F(Shell, SetupDefinesCondaAndModule) {
  sweeps.write("shell.posix", "echo 'conda() { export CONDA_ENV=\"$2\"; }'\n");
  sweeps.write("modules/init/sh", "module() { export LOADED=\"$2\"; }\n");
  const Spec spec =
      load("echo $CONDA_ENV $LOADED",
           "env: {CONDA_EXE: /bin/sh, MODULESHOME: ./modules}\nsetup: [module load cuda, conda activate ml]");
  EXPECT_EQ(output(spec, Value::map()), "ml cuda\n");
}

TEST_F(Shell, AFailingSetupLineFailsTheTrial) {
  for (const char* setup : {"setup: [(exit 3) && true, 'true']", "setup: \"true\\n(exit 3) && true\\ntrue\""}) {
    const os::Captured result = run(load("echo ran", setup), Value::map());
    EXPECT_EQ(result.status.code, 3);
    EXPECT_EQ(result.output, "");
    EXPECT_EQ(result.errors, "trimtab: setup failed with exit code 3: (exit 3) && true\n");
  }
}

TEST_F(Shell, TheStarterRunsAsItStands) {
  const LoadedSpec starter = sweeps.load_exactly(starter_config());
  EXPECT_EQ(starter.warnings, Words());
  EXPECT_EQ(output(starter.spec, Value::map({{"lr", 0.1}, {"layers", 3}})), "loss = 4.0\n");
}

NamedText merged(const std::string& name, const std::string& text, const Params& params) {
  const Sweeps sweeps;
  sweeps.write(name, text);
  const Spec loaded = sweeps.load("template: " + name + "\ncommand: [t, '${{ trial.config }}']").spec;
  const Invocation invocation = render_invocation(spec_from_value(to_value(loaded)), {{}, params, "/t", ""});
  EXPECT_EQ(invocation.argv[1], "/t/" + invocation.files.at(0).name);
  return invocation.files.at(0);
}

TEST(Template, ReadsTheSameInYaml11) {
  const NamedText file = merged(
      "base.yml", R"(
train: &base {lr: 1, shuffle: no, decay: 1e-4, mode: 'no', mask: 010}
test: *base
layers: [{width: 1}, {width: 2}]
names: {0: cat, a.b: 1}
size: !!python/tuple [1, 2]
note: |
  two
  lines
empty:
)",
      parse_json(
          R"({"train.lr": 1e-5, "layers.1.width": 1e22, "names.a.b": "off", "empty.on": [], "new.text": "1:2\u0085"})"));
  EXPECT_EQ(file.name, "config.yaml");
  EXPECT_EQ(file.text, R"(
train: &base {lr: 1.0e-05, shuffle: no, decay: 1e-4, mode: 'no', mask: 010}
test: *base
layers: [{width: 1}, {width: 1.0e+22}]
names: {0: cat, a.b: "off"}
size: !!python/tuple [1, 2]
note: |
  two
  lines
empty: {"on": []}
new: {text: "1:2\u0085"}
)");
}

TEST(Template, StaysJson) {
  const NamedText file =
      merged("base.json", R"({"a": {"b": 1, "c": [Infinity, 123456789012345678901]}})", Value::map({{"a.b", "x"}}));
  EXPECT_EQ(file.name, "config.json");
  EXPECT_EQ(parse_json(file.text), parse_json(R"({"a": {"b": "x", "c": [Infinity, 123456789012345678901]}})"));
  EXPECT_TRUE(contains(file.text, "123456789012345678901"));
}

TEST(Template, MustHaveAPlaceForEachParameter) {
  const Sweeps sweeps;
  sweeps.write("base.yaml", "model: resnet\nlayers: [1]\n");
  const std::string message =
      sweeps.errors("template: base.yaml\nspace: {model.depth: 1, layers.1: 1, opt: a, opt.lr: 1}");
  EXPECT_TRUE(
      contains(message, "2:9: parameter 'model.depth' has no place in the template, where 'model' is 'resnet'"));
  EXPECT_TRUE(contains(message, "where 'layers' is [1]"));
  EXPECT_TRUE(contains(message, "inside the value of parameter 'opt'"));
  sweeps.write("base.yaml", "a: 1\na: 2\n");
  EXPECT_TRUE(contains(sweeps.errors("template: base.yaml"), "base.yaml:2:1: the key 'a' appears twice"));
}

}  // namespace
}  // namespace trimtab
