#include "store/snapshot.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "core/error.h"
#include "core/json.h"
#include "os/temp_dir.h"
#include "store/ignore_rules.h"
#include "store/meaning.h"

namespace trimtab {
namespace {

using Lines = std::vector<std::string>;

class Project : public testing::Test {
 protected:
  void write(const std::string& path, const std::string& text = "") {
    os::make_directories(os::parent_path(folder / path));
    os::write_file(folder / path, text);
  }

  void write_empty(const std::string& paths) {
    for (const std::string& path : split(paths, ' ')) write(path);
  }

  void link(const std::string& path, const std::string& target) {
    ASSERT_EQ(symlink(target.c_str(), (folder / path).c_str()), 0);
  }

  // Old enough for its hash to be remembered.
  void age(const std::string& path) {
    while (stamp(path).unsettled_ms(os::now_ms()) > 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  FileStamp stamp(const std::string& path) {
    struct stat status{};
    EXPECT_EQ(stat((folder / path).c_str(), &status), 0);
    return FileStamp::of(status);
  }

  Meaning take() { return take_meaning(spec, folder.path(), folder / "sweep.yaml", folder / "state"); }

  // The paths of the code, or of the files that the command names.
  std::string listed() {
    Lines paths;
    const Value ingredients = take().ingredients;
    for (const char* key : {"code", "files", "sources"})
      std::ranges::copy(ingredients[key].strings(), std::back_inserter(paths));
    for (std::string& path : paths) path.erase(0, path.find(' ') + 1);
    return join(paths, " ");
  }

  // Since the last call, and through the stored form.
  Lines changes() {
    const Value now = take().ingredients;
    const Spec before = std::exchange(stored_spec, spec_from_value(parse_json(to_json(to_value(spec)))));
    Lines lines = stored.is_null() ? Lines() : declared_differences(before, spec);
    std::ranges::copy(meaning_differences(std::exchange(stored, parse_json(to_json(now))), now),
                      std::back_inserter(lines));
    return lines;
  }

  template <typename Action>
  static std::string refusal(const Action& action) {
    try {
      action();
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }

  TempDir folder;
  Spec spec{.command = {.line = "python train.py"}, .objectives = {{.metric = "loss"}}};
  Value stored;
  Spec stored_spec;
};

TEST(ContentHash, IsSha256) {
  EXPECT_EQ(hash_text("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Glob, FollowsGit) {
  const struct {
    const char *pattern, *path;
    bool matches;
  } cases[] = {{"a/*", "a/b", true},        {"a/*", "a/b/c", false},     {"a/**", "a/b/c", true},
               {"a/**", "a", false},        {"**/b", "b", true},         {"**/b", "x/y/b", true},
               {"a/**/b", "a/b", true},     {"a/**/b", "a/x/y/b", true}, {"a/**b", "a/x/b", false},
               {"a/[!x-z]?", "a/bc", true}, {"a/\\*", "a/b", false},     {"a/*", "a/.b", true}};
  for (const auto& [pattern, path, matches] : cases)
    EXPECT_EQ(Glob(pattern).matches(path), matches) << pattern << " " << path;
}

TEST(Glob, ManyStarsDoNotBacktrack) {
  std::string pattern;
  for (int count = 0; count < 60; ++count) pattern += "*a";
  EXPECT_FALSE(Glob(pattern + "b*").matches(std::string(250, 'a')));
  EXPECT_TRUE(Glob(pattern).matches(std::string(250, 'a')));
}

TEST(FileStamp, IsUnsettledForOneTickOfItsClock) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  const struct {
    const char* name;
    std::int64_t modified_ns, changed_ns, now_ms;
    bool settled;
  } cases[] = {{"just written", (100 * kSecond) + 7, (100 * kSecond) + 7, 100'010, false},
               {"a while later", (100 * kSecond) + 7, (100 * kSecond) + 7, 100'100, true},
               {"written now, with an old modification time", kSecond, (100 * kSecond) + 7, 100'010, false},
               {"a clock in whole seconds", 100 * kSecond, 100 * kSecond, 102'000, false},
               {"the same, later", 100 * kSecond, 100 * kSecond, 104'000, true},
               {"a server whose clock is ahead", (200 * kSecond) + 7, (200 * kSecond) + 7, 100'000, false}};
  for (const auto& [name, modified_ns, changed_ns, now_ms, settled] : cases) {
    EXPECT_EQ((FileStamp{.modified_ns = modified_ns, .changed_ns = changed_ns}.unsettled_ms(now_ms) == 0), settled)
        << name;
  }
}

TEST_F(Project, AnUnsettledStampIsNotRemembered) {
  write("rows.csv", "1");
  const std::int64_t later = (os::now_ms() / 1000) + 3600;
  const std::array<timespec, 2> times = {{{later, 0}, {later, 0}}};
  ASSERT_EQ(utimensat(AT_FDCWD, (folder / "rows.csv").c_str(), times.data(), 0), 0);
  HashCache hashes(folder / "hashes");
  EXPECT_EQ(hashes.hash(folder / "rows.csv"), hash_text("1"));
  hashes.save();
  EXPECT_FALSE(os::exists(folder / "hashes"));
}

TEST_F(Project, IgnoreFilesWorkAsInGit) {
  spec.code = {"."};
  write(".gitignore", "# note\r\n*.log  \n!keep.log\n/top\nout/\n!out/back\n\\#x\ndocs/*.md\n");
  write("sub/.gitignore", "!again.log\n/local\n");
  write_empty(
      "a.log keep.log top #x out/back docs/a.md docs/deep/a.md local sub/top sub/out sub/again.log sub/b.log "
      "sub/local");
  EXPECT_EQ(listed(), "docs/deep/a.md keep.log local sub/again.log sub/out sub/top");
  spec.code = {"sub", "a.log"};
  EXPECT_EQ(listed(), "a.log sub/again.log sub/out sub/top");
  write(".trimtabignore", "top\n");
  EXPECT_EQ(listed(), "a.log sub/again.log sub/b.log sub/local sub/out");
}

// reuse-junk-files
TEST_F(Project, reuse_junk_files) {
  spec.code = {"."};
  spec.inputs = {{.name = "data", .path = "data"}};
  write_empty("train.py data/rows.csv");
  const std::string before = take().working_dir_in_state;
  write_empty(
      "sweep.yaml .git/HEAD .trimtab/x/y __pycache__/a.pyc lib/b.pyc .train.py.swp env/pyvenv.cfg env/bin/python "
      "conda/conda-meta/history other/journal.sqlite .gitignore");
  EXPECT_EQ(listed(), "train.py");
  EXPECT_EQ(take().working_dir_in_state, before);
}

TEST_F(Project, TheCopyStandsAlone) {
  spec.code = {"src"};
  write("src/train.py", "one");
  write("shared/util.py", "two");
  chmod((folder / "src/train.py").c_str(), 0755);
  link("src/lib", "../shared");
  link("src/loop", ".");
  link("src/up", "..");
  link("src/broken", "nowhere");
  ASSERT_EQ(mkfifo((folder / "src/pipe").c_str(), 0600), 0);
  write("state/code/partial/left-by-a-crash");
  const std::string copy = folder / "state/" + take().working_dir_in_state;
  write("src/train.py", "edited");
  os::remove_tree(folder / "shared");
  EXPECT_EQ(os::list_directory(copy), (Lines{"lib", "train.py"}));
  EXPECT_EQ(os::read_file(copy + "/train.py") + os::read_file(copy + "/lib/util.py"), "onetwo");
  EXPECT_EQ(access((copy + "/train.py").c_str(), X_OK), 0);
  EXPECT_NE(folder / "state/" + take().working_dir_in_state, copy);
}

TEST_F(Project, TheCommandRunsWhereItsWordsLead) {
  spec.code = {"src"};
  write("src/train.py");
  for (const char* line : {"python src/train.py", "python -m src.train", "cd src && python train.py"}) {
    spec.command.line = line;
    EXPECT_EQ(listed(), "src/train.py") << line;
  }
  spec.command.line = "python train.py --name src";
  EXPECT_EQ(listed(), "train.py");
}

TEST_F(Project, TooMuchCodeIsRefusedWithItsLargestParts) {
  write("model.bin", std::string(2048, 'x'));
  write_empty("a/1 a/2 a/3 train.py");
  HashCache hashes;
  EXPECT_NE(refusal([&] {
              list_code({.root = folder.path(), .paths = {"."}, .max_bytes = 1024}, hashes);
            }).find("largest files:\n  model.bin (2 KB)"),
            std::string::npos);
  EXPECT_NE(refusal([&] {
              list_code({.root = folder.path(), .paths = {"."}, .max_files = 2}, hashes);
            }).find("a (at least 3 files)"),
            std::string::npos);
}

TEST_F(Project, AFileThatChangesMidwayLeavesNoCopy) {
  write("train.py", "one");
  HashCache hashes;
  const auto files = list_code({.root = folder.path(), .paths = {"."}}, hashes);
  write("train.py", "two");
  EXPECT_NE(refusal([&] { make_snapshot(files, folder / "state"); }).find("changed while"), std::string::npos);
  EXPECT_EQ(os::list_directory(folder / "state/code"), Lines());
}

TEST_F(Project, WithoutCodeTheNamedSourcesAndAbsolutePathsAreListed) {
  write_empty(
      "train.py run.sh a.cfg python log.txt out.json pkg/mod.py sub/x.py venv/pyvenv.cfg venv/bin/torchrun sweep.yaml");
  write("my data.csv");
  const std::pair<std::string, const char*> cases[] = {
      {"python train.py --data 'my data.csv' --config=./a.cfg sweep.yaml # run.sh", "a.cfg train.py"},
      {"/usr/bin/python3 " + folder / "train.py" + " ${{ params.x }}>>log.txt; wc log.txt", "train.py"},
      {"venv/bin/torchrun -m pkg.mod --output out.json 2>&1 | tee log.txt", "pkg/mod.py"},
      {"A=1 ./run.sh<a.cfg --dropout train.py", "a.cfg run.sh train.py"},
      {"bash -c 'cd sub && python x.py'", "sub/x.py"}};
  for (const auto& [line, files] : cases) {
    spec.command = {.line = line};
    EXPECT_EQ(listed(), files) << line;
  }
  spec.command = {.words = {"python", "train.py", folder / "my data.csv"}};
  spec.setup = {". ./run.sh"};
  EXPECT_EQ(listed(), "my data.csv run.sh train.py");
}

TEST_F(Project, WhatTrialsProduceIsNoChange) {
  spec.command.line = "python train.py " + folder / "scores.csv";
  changes();
  write("scores.csv", "1");
  EXPECT_EQ(changes(), Lines());
  write("scores.csv", "2");
  write("train.py");
  EXPECT_EQ(changes(), Lines{"train.py was added"});
}

TEST_F(Project, EachChangeIsNamed) {
  spec.env = {{"SEED", "1"}};
  spec.template_document = Value::map({{"a", Value::map({{"b", 1}, {"nan", std::nan("")}})}});
  spec.inputs = {{.name = "share", .literal = 0.8}, {.name = "images", .path = "images"}};
  write_empty("train.py images/1.png images/2.png");
  changes();
  spec.limits.trials = 5;
  spec.search.name = "grid";
  EXPECT_EQ(changes(), Lines());

  spec.command.line += " \x1b";
  spec.env = {{"SEED", "2"}, {"NEW", "x"}};
  spec.template_document.find("a")->set("b", "1");
  spec.objectives[0].goal = Objective::Goal::kMaximize;
  spec.inputs[0].literal = 0.9;
  write("train.py", "edited");
  os::remove_tree(folder / "images/2.png");
  EXPECT_EQ(changes(),
            (Lines{"command: python train.py -> python train.py \\x1b", "env.SEED: 1 -> 2", "env.NEW: (not set) -> x",
                   "template.a.b: 1 -> \"1\"", "objective.goal: minimize -> maximize", "inputs.share: 0.8 -> 0.9",
                   "inputs.images: images/2.png was removed", "train.py changed"}));
}

TEST_F(Project, MeaningSurvivesAMove) {
  spec.inputs = {{.name = "data", .path = "rows.csv"}};
  write_empty("a/train.py a/rows.csv");
  os::copy_tree(folder / "a", folder / "b");
  for (const Lines& code : {Lines(), Lines{"."}}) {
    spec.code = code;
    const Meaning first = take_meaning(spec, folder / "a", "", folder / "a/state");
    const Meaning second = take_meaning(spec, folder / "b", "", folder / "elsewhere");
    EXPECT_EQ(to_json(first.ingredients), to_json(second.ingredients));
    EXPECT_EQ(first.working_dir_in_state, second.working_dir_in_state);
  }
}

// reuse-data-changed
TEST_F(Project, reuse_data_changed) {
  spec.inputs = {{.name = "data", .path = "rows.csv"}};
  EXPECT_NE(refusal([&] { take(); }).find("input 'data' is missing"), std::string::npos);
  write("rows.csv", "1");
  age("rows.csv");
  changes();
  write("rows.csv", "2");
  EXPECT_EQ(changes(), Lines{"inputs.data: rows.csv changed"});
}

TEST_F(Project, AnUnchangedInputIsNotReadAgain) {
  spec.inputs = {{.name = "data", .path = "rows.csv"}};
  write("rows.csv", "1");
  age("rows.csv");
  take();
  const std::string planted(64, '0');
  write("state/file-hashes", os::read_file(folder / "state/file-hashes").replace(0, 64, planted));
  EXPECT_EQ(take().ingredients["inputs"]["data"]["sha256"].as_string(), planted);
  write("state/file-hashes", "damaged");
  EXPECT_EQ(take().ingredients["inputs"]["data"]["sha256"].as_string(), hash_text("1"));
}

}  // namespace
}  // namespace trimtab
