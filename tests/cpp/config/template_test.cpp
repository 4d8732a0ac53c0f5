#include "command/template.h"

#include "config/sweeps.h"

namespace trimtab {
namespace {

std::string copy_of(const std::string& text, const std::string& params, const std::string& file = "base.yaml") {
  return edited_template({.template_path = file, .template_text = text}, parse_json(params)).text();
}

struct TemplateCase {
  const char* name;
  const char* text;
  const char* params;
  const char* copy;
};

TEST(TemplateCopy, DiffersOnlyInTheValuesSet) {
  const TemplateCase cases[] = {
      {"comments and directives", "%YAML 1.1\n---\n# @package _global_\né: 'é'  # ü\nlr:   0.1 # rate\nb: 1e-4\n",
       R"({"lr": 1e-5, "é": "no"})",
       "%YAML 1.1\n---\n# @package _global_\né: \"no\"  # ü\nlr:   1.0e-05 # rate\nb: 1e-4\n"},
      {"empty values", "a:\nb: # why\nc:\n  -\nd: {e, f: }\n", R"({"a": 1, "b": 2, "c.0": 3, "d.e": 4, "d.f": 5})",
       "a: 1\nb: 2 # why\nc:\n  - 3\nd: {e: 4, f:  5}\n"},
      {"a list below its key", "a:\n- 1\n- 2\n# next\nb: # why\n- 3\n", R"({"a": [5], "b": [6]})",
       "a: [5]\n# next\nb: # why\n  [6]\n"},
      {"a block of text", "a: |\n  x\n  y\n\nb: 1\n", R"({"a": "z"})", "a: \"z\"\n\nb: 1\n"},
      {"a list's tag", "a: !!python/tuple [1, 2]\n", R"({"a": [3]})", "a: !<tag:yaml.org,2002:python/tuple> [3]\n"},
      {"new keys", "m:\n  a: 1 # one\n\n# other\nl:\n  - b: 2\nf: {}\n",
       R"({"m.c": 3, "l.0.d": 4, "f.g": 5, "n.o": 6})",
       "m:\n  a: 1 # one\n  c: 3\n\n# other\nl:\n  - b: 2\n    d: 4\nf: {g: 5}\n\"n\": {o: 6}\n"},
      {"a new key after a block of text", "m:\n  a: |+\n    x\n\nb: 1", R"({"m.c": 3})",
       "m:\n  a: |+\n    x\n\n  c: 3\nb: 1"},
      {"a new key where such a block ends the file", "a: |\n  x", R"({"c": 3})", "c: 3\na: |\n  x"},
      {"nothing but a comment", "# empty", R"({"a": 1, "b": 2})", "# empty\n{a: 1, b: 2}\n"},
      {"within another parameter", "m: small\n", R"({"m.depth": 2, "m": {"kind": "a"}})",
       "m: {kind: \"a\", depth: 2}\n"}};
  for (const TemplateCase& one : cases) EXPECT_EQ(copy_of(one.text, one.params), one.copy) << one.name;
}

TEST(TemplateCopy, template_anchor) {
  const TemplateCase cases[] = {
      {"aliases follow", "lr: &lr 0.1\nopt: {rate: *lr}\n", R"({"lr": 0.2})", "lr: &lr 0.2\nopt: {rate: *lr}\n"},
      {"a block with an anchor", "a: &a\n  - 1\nb: *a\n", R"({"a": [2]})", "a: &a [2]\nb: *a\n"},
      {"set at an alias", "a: &a 1\nb: *a\nc: *a\n", R"({"b": 2})", "a: &a 1\nb: 2\nc: *a\n"},
      {"set within an alias, and at its anchor", "a: &a {x: 1, y: no, z: 1e-4}\nb: *a\n", R"({"b.y": 3, "a.x": 2})",
       "a: &a {x: 2, y: no, z: 1e-4}\nb: {x: 2, y: 3, z: 1e-4}\n"},
      {"set over a merged key", "a: &a {x: 1, m: {p: 1, q: 2}}\nb:\n  <<: *a\n",
       R"({"b.x": 5, "b.m.p": 6, "a.m.q": 7})",
       "a: &a {x: 1, m: {p: 1, q: 7}}\nb:\n  <<: *a\n  x: 5\n  m: {p: 6, q: 7}\n"},
      {"anchors within a replaced list", "a: [&p 1, &q 2]\nb: [*p, *q]\nc: &p 3\nd: *p\n", R"({"a": [9]})",
       "a: [9]\nb: [9, 2]\nc: &p 3\nd: *p\n"}};
  for (const TemplateCase& one : cases) EXPECT_EQ(copy_of(one.text, one.params), one.copy) << one.name;
}

TEST(TemplateCopy, KeepsTheLayoutOfJson) {
  EXPECT_EQ(copy_of("{\n\t\"\\ud83d\\ude00\": \"\\\"\", // é\n\t\"a\": [1.10, {}],\n}\n",
                    R"({"😀": 1e-5, "a.1.b": Infinity, "c": null})", "base.json"),
            "{\n\t\"\\ud83d\\ude00\": 1e-05, // é\n\t\"a\": [1.10, {\"b\": 1e999}],\n\t\"c\": null,\n}\n");
}

TEST(TemplateCopy, AFormThatCannotBeEditedIsRefusedAtOnce) {
  const Sweeps sweeps;
  sweeps.write("base.yaml", "steps: [a: 1]\n");
  EXPECT_TRUE(contains(sweeps.errors("template: base.yaml\nspace: {steps.0.b: [1]}"), "would lack 'steps.0.b'"));
}

}  // namespace
}  // namespace trimtab
