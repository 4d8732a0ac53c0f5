#include "command/invocation.h"

#include <csignal>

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

  os::ProgramResult execute(const Invocation& invocation) {
    Words env = {"PATH=" + os::environment_variable("PATH").value_or("/usr/bin:/bin"), "LC_ALL=C"};
    for (const auto& [name, value] : invocation.env) env.push_back(std::string(name).append("=").append(value));
    return os::run_program(
        {.argv = invocation.prefers_bash ? os::with_bash_if_present(invocation.argv) : invocation.argv,
         .env = env,
         .working_dir = sweeps.folder()},
        60'000);
  }

  os::ProgramResult run(const Spec& spec, const Params& params) {
    return execute(render_invocation(spec, context(params)));
  }

  // Also checks that the line which is shown to people does the same.
  std::string output(const Spec& spec, const Params& params) {
    const os::ProgramResult result = run(spec, params);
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
      R"(printf %s '<@>' | cat | cat)",
      R"sh(if printf %s "$(printf '<%s>' @ | cat)" | cat; then :; fi)sh",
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
                                                       {"echo $[@]", "arithmetic"},
                                                       {"[[ @ -eq 1 ]]", "arithmetic"},
                                                       {"[[ a && 1 -lt \"@\" ]]", "arithmetic"},
                                                       {"a[@]=1", "arithmetic"},
                                                       {"a=([@]=1)", "arithmetic"},
                                                       {"[ -v @ ]", "bash would evaluate"},
                                                       {"printf -v @ a", "bash would evaluate"},
                                                       {"declare -i a=@", "bash would evaluate"},
                                                       {"declare @=1", "bash would evaluate"},
                                                       {"read -r @", "bash would evaluate"},
                                                       {"unset @", "bash would evaluate"},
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
  const char* ordinary = "cd src && train --time 5 --source . --name \"${USER:-a}\" -c 'a == {1}' 2>&1 | tee log";
  EXPECT_EQ(display_command(load(ordinary), context(params)), ordinary);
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

TEST_F(Shell, ACommandThatCanUseNoToolGetsNothingBeforeIt) {
  const Params none = Value::map();
  for (const char* line : {"python train.py", "sh train.sh"})
    EXPECT_EQ(render_invocation(load(line), context(none)).argv.back(), line);
  for (const Words& words : {Words{"/opt/conda/bin/python", "train.py"}, Words{"sh", "train.sh"}})
    EXPECT_EQ(render_invocation(load(Value::list_of(words)), context(none)).argv, words);
}

TEST_F(Shell, AFailingSetupLineFailsTheTrial) {
  for (const char* setup : {"setup: [(exit 3) && true, 'true']", "setup: \"true\\n(exit 3) && true\\ntrue\""}) {
    const os::ProgramResult result = run(load("echo ran", setup), Value::map());
    EXPECT_EQ(result.status.code, 3);
    EXPECT_EQ(result.output, "");
    EXPECT_EQ(result.errors, "trimtab: setup failed with exit code 3: (exit 3) && true\n");
  }
}

struct ScriptCase {
  const char* script;
  const char* output;
  int code = 0;
  const char* named = "";  // the end of stderr
};

TEST_F(Shell, crash_behind_tee) {
  const ScriptCase cases[] = {
      {"(echo a; exit 3) | cat", "a\n", 3, "trimtab: line 1 failed with exit code 3: (echo a; exit 3) | cat\n"},
      {"echo a\n\n# a comment\nfalse ${{ params.x }} \\\n  b\necho c", "a\n", 1,
       "line 4 failed with exit code 1: false ${{ params.x }} b\n"},
      {"echo a; false; echo b", "a\n", 1, "line 1 failed with exit code 1: false\n"},
      {"for n in 1 2; do\n  echo $n\n  [ $n = 1 ]\ndone\necho c", "1\n2\n", 1,
       "line 3 failed with exit code 1: [ $n = 1 ]\n"},
      {"main() {\n  false\n  echo a\n}\nmain | cat", "", 1, "line 5 failed with exit code 1: main | cat\n"},
      {"true\nfalse && echo a", "", 1, "line 2 failed with exit code 1: false && echo a\n"},
      {"v=$(false | cat)\necho a", "", 1, "line 1 failed with exit code 1: v=$(false | cat)\n"},
      {"trap 'echo clean' EXIT\nfalse\necho a", "clean\n", 1, "line 2 failed with exit code 1: false\n"},
      {"sh -c 'kill -SEGV $$' | cat", "", 139, "exit code 139: sh -c 'kill -SEGV $$' | cat\n"},
      {"false | yes | head -n 1", "y\n", 1, "false | yes | head -n 1\n"},
      {"true | sh -c 'kill -PIPE $$'", "", 141, "sh -c 'kill -PIPE $$'\n"},
      {"false | cat || echo other", "other\n"},
      {"if false | cat; then echo a; else echo b; fi", "b\n"},
      {"false && echo a\nfalse || true\n! true\necho b", "b\n"},
  };
  for (const ScriptCase& one : cases) {
    SCOPED_TRACE(one.script);
    const Spec spec = load(one.script);
    const os::ProgramResult result = run(spec, Value::map({{"x", "a"}}));
    EXPECT_EQ(result.status.code, one.code);
    EXPECT_EQ(one.code == 0 ? output(spec, Value::map()) : result.output, one.output);
    EXPECT_TRUE(result.errors.ends_with(one.named)) << result.errors;
  }
}

TEST_F(Shell, ForgivesAWriterThatSigpipeEnds) {
  for (const char* script :
       {"yes | head -n 1", "yes | yes | head -n 1\ntrue", "yes | head -n 0 && echo y", "yes | head -n 1 || echo n",
        "if yes | grep -q y; then echo y; fi", "v=$(yes | head -n 1); echo $v", "v=`yes | head -n 1`; echo $v",
        "f() { yes | head -n 1; }; f", "(yes|head -n 1)", "while :; do echo y; done | head -n 1",
        "{ yes; echo n; } |\n  head -n 1", "yes |& head -n 1", "case a in a|b) yes | head -n 1;; esac"}) {
    EXPECT_EQ(output(load(script), Value::map()), "y\n") << script;
  }
}

// Each runs in a trial, and as it is shown to people, just as under a plain bash.
TEST_F(Shell, LeavesTheMeaningOfAScriptAlone) {
  for (const char* script : {
           "set +e; (exit 3)\necho $? | cat; (exit 4); echo $?",
           "set +o pipefail; (exit 3) | cat\necho ${PIPESTATUS[0]} ${PIPESTATUS[1]}",
           "a=(1 '2 3'\n4); e=(); a+=(5); printf '<%s>' \"${a[@]}\" | cat",
           "[[ ab =~ ^(a|c)b$ && a < b ]] && echo yes | cat",
           "for ((n = 0; n < 2; n++)); do ((n | 1)); echo $((n | 2)); done | cat",
           "cat <(echo a | cat) - < <(echo b) | cat",
           "function f { echo $1 | cat; }\ng () ( f b )\nf a; g",
           "case a in (a) echo 1 | cat ;& b | c) echo 2 ;;& *) ;; esac",
           "cat <<A | cat - /dev/fd/3 3<<'B'\n$(echo 1 | cat)\nA\n2 | 3\nB\necho 4",
           "echo a &>/dev/null; echo b 2>&1 >>/dev/null; >/dev/null; echo {1..3} {a,b}",
           "echo a | while read -r v; do echo \"$v\"; done # | not a pipe",
           "echo a & wait; { time -p echo b | cat; } 2>/dev/null; until true; do :; done",
           "echo done fi if }; v=abc; echo ${v/a/b} ${v:1} ${v^^} $# ${v:-d}",
           "echo 'a\\tb'",
           "echo -e a",
           "echo a; echo $_",
           "coproc cat; echo a | cat",
       }) {
    const os::ProgramResult plain = execute({.argv = {"bash", "-c", script}});
    ASSERT_NE(plain.output, "") << script;
    EXPECT_EQ(output(load(script), Value::map()), plain.output) << script;
  }
}

TEST_F(Shell, setup_source_arguments) {
  sweeps.write("activate", "false\n[[ -n $1 ]] && export CHOSEN=$1\nfalse | cat\n");
  sweeps.write("broken", "true\n(exit 5)\n");
  const Params none = Value::map();
  EXPECT_EQ(output(load("echo $CHOSEN", "setup: source ./activate vision"), none), "vision\n");
  EXPECT_EQ(output(load("true && . ./activate a\necho $CHOSEN"), none), "a\n");
  EXPECT_EQ(output(load("eval \"$(cat activate)\"; module() { false; echo $1; }; module a"), none), "a\n");
  EXPECT_EQ(run(load("echo a", "setup: [source broken]"), none).errors,
            "trimtab: setup failed with exit code 5: source broken\n");
  EXPECT_EQ(run(load("false | cat", "setup: source ./activate a"), none).status.code, 1);
  EXPECT_EQ(run(load("false; true", "setup: source ./activate a"), none).status.code, 1);
  EXPECT_EQ(run(load("true", "setup: false | cat"), none).status.code, 1);
  EXPECT_EQ(output(load("set +e; source ./activate a; false; echo b"), none), "b\n");
  EXPECT_EQ(output(load("greet", "setup: alias greet='echo a'"), none), "a\n");
}

TEST_F(Shell, WorksWhereThereIsOnlySh) {
  sweeps.write("activate", "false\nexport CHOSEN=$1\n");
  const Spec spec = load("yes $CHOSEN | head -n 1\n(exit 3)\necho b", "setup: source activate vision");
  Invocation invocation = render_invocation(spec, context(Value::map()));
  invocation.prefers_bash = false;
  const os::ProgramResult result = execute(invocation);
  EXPECT_EQ(result.output, "vision\n");
  EXPECT_EQ(result.status.code, 3);
  EXPECT_EQ(result.errors, "trimtab: line 2 failed with exit code 3: (exit 3)\n");
}

TEST_F(Shell, JudgesByTheLastStatusUnlessStrict) {
  EXPECT_EQ(output(load("false; false | echo a", "strict_shell: false\nsetup: false; true"), Value::map()), "a\n");
  EXPECT_EQ(run(load("true", "strict_shell: false\nsetup: ['false', 'true']"), Value::map()).status.code, 1);
}

TEST_F(Shell, AddsNothingToOneProgram) {
  const Spec spec = load("A=1 sh -c 'kill -SEGV $$' ${{ params.x }}\n");
  EXPECT_EQ(run(spec, Value::map()).status.signal, SIGSEGV);
  const Spec echo = load(R"(echo "{\"a\": ${{ params.x }}}" >> "$TRIMTAB_METRICS")");
  EXPECT_FALSE(render_invocation(echo, context(Value::map({{"x", 1}}))).prefers_bash);
  EXPECT_TRUE(render_invocation(echo, context(Value::map({{"x", "\\n"}}))).prefers_bash);
}

TEST_F(Shell, GivesValuesToBashWhereItDoesNotEvaluateThem) {
  const Spec spec = load(
      "[[ ${{ params.n }} -gt 1 && ${{ params.x }} == ${{ params.x }} && $(: ${{ params.x }}; echo 1) -eq 1 ]]\n"
      "declare v=${{ params.x }}; a=(${{ params.x }}); read -r w <<< ${{ params.x }}; echo \"$v$a$w\"");
  const std::string value = "a[$(touch ran)]";
  EXPECT_EQ(output(spec, Value::map({{"n", 2}, {"x", value}})), value + value + value + "\n");
  EXPECT_FALSE(os::exists(sweeps.folder() + "/ran"));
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
