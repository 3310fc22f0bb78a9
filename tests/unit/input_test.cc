// The readers of text that people type and that servers send.
#include <gtest/gtest.h>

#include "base/plain_text.h"
#include "base/text.h"
#include "base/yaml.h"
#include "base/yaml_to_json.h"
#include "guard/kube/pod_fields.h"

namespace guard {
namespace {

using namespace std::chrono_literals;

TEST(Sizes, ReadAsKubernetesReadsThem) {
  for (const char* text : {"16777216", "16Mi", "16MiB", "16 MiB", "16mi", "16384Ki"}) {
    EXPECT_EQ(base::ParseSize(text).value_or(0), 16'777'216U) << text;
  }
  EXPECT_EQ(base::ParseSize("1.5M").value_or(0), 1'500'000U);
  for (const char* text : {"", "Mi", "-1", "16m", "1e3", "nan", "inf", "16Xi", "99999999999Gi"}) {
    EXPECT_FALSE(base::ParseSize(text).ok()) << text;
  }
}

TEST(Durations, NeedAUnit) {
  EXPECT_EQ(base::ParseDuration("1m30s").value_or(0s), 90s);
  EXPECT_EQ(base::ParseDuration("0").value_or(1s), 0s);
  for (const char* text : {"10", "-1s", "inf", "", "9999999h"}) {
    EXPECT_FALSE(base::ParseDuration(text).ok()) << text;
  }
}

TEST(Names, CannotCarryControlCodes) {
  EXPECT_EQ(base::Printable("a\x1b[2J\n\x7f\xc2\x9b"), "a\\x1b[2J\\x0a\\x7f\\xc2\\x9b");
}

std::string YamlError(const std::string& text) {
  return base::Message(base::ParseYaml(text, "f").status());
}

TEST(Names, EveryOddByteIsFoundInEveryPlace) {
  for (int byte = 0; byte < 256; ++byte) {
    for (std::size_t length = 1; length < 20; ++length) {
      for (std::size_t place = 0; place < length; ++place) {
        std::string text(length, length % 2 == 0 ? ' ' : '~');
        text[place] = static_cast<char>(byte);
        const std::size_t expected = length + (byte < ' ' || byte > '~' ? 3 : 0);
        ASSERT_EQ(base::Printable(text).size(), expected);
      }
    }
  }
}

TEST(Yaml, ReadsTheSameWithAByteOrderMarkAndCrlf) {
  const auto documents = base::ParseYaml("\xef\xbb\xbfkey: 1\r\n# note\r\nlast: 'x' # y\r\n", "f");
  ASSERT_TRUE(documents.ok());
  const base::Yaml& map = documents->front();
  EXPECT_EQ(map["key"].text(), "1");
  EXPECT_EQ(map["last"].text(), "x");
  EXPECT_EQ(map["last"].line, 3);
}

TEST(Yaml, GivesPositionsInBytes) {
  for (const std::string_view text : {"\ufeff\u00e9: [\"\U0001f680\",\r\n 'x']",
                                      "\ufeff{\"\u00e9\": [\"\\ud83d\\ude80\\\"\",\r\n \"x\"]}"}) {
    const auto documents = base::ParseYaml(text, "f");
    ASSERT_TRUE(documents.ok()) << text;
    const base::Yaml& last = documents->front()["\u00e9"].items().back();
    EXPECT_EQ(std::tuple(last.place().begin, last.place().end, last.line),
              std::tuple(text.find('x') - 1, text.find('x') + 2, 2));
  }
}

TEST(Yaml, WritesWhatReadsBackTheSame) {
  const base::Json value = base::Json::parse(
      R"({"no": "no", "1": "1e3", "null": null, "a b": ["\u00e9\n\ud83d\ude80", [], {}, 1.5, true], "": ""})");
  const auto documents = base::ParseYaml(base::ToYaml(value), "f");
  ASSERT_TRUE(documents.ok());
  EXPECT_EQ(base::ToJson(documents->front()), value);
  EXPECT_EQ(base::ToYaml({{"on", {1}}}), "\"on\":\n- 1");
}

TEST(PlainText, IsUtf8WithLineFeedsHoweverLong) {
  std::string wide = "\xff\xfe";
  std::string plain;
  for (int i = 0; i < 20'000; ++i) {
    wide += std::string("\xe9\0\r\0\n\0", 6);
    plain += "\u00e9\n";
  }
  EXPECT_EQ(base::PlainText(wide), plain);
  EXPECT_EQ(base::PlainText("\ufeff"
                            "a\rb"),
            "a\nb");
  EXPECT_EQ(base::PlainText("caf\xe9\r\n"), "caf\xe9\n");
  EXPECT_EQ(base::PlainText(""), "");
}

TEST(Yaml, ResolvesMergeKeys) {
  const auto documents = base::ParseYaml("a: &a {x: 1, y: 2}\nb: {<<: [*a, {x: 4}], y: 3}", "f");
  ASSERT_TRUE(documents.ok());
  EXPECT_EQ(documents->front()["b"]["x"].text(), "1");
  EXPECT_EQ(documents->front()["b"]["y"].text(), "3");
}

TEST(Yaml, RefusesWhatIsAmbiguousOrEndless) {
  EXPECT_EQ(YamlError("a: 1\na: 2"), "f:2: invalid YAML: the key 'a' appears twice");
  EXPECT_EQ(YamlError("&a [*a]"), "f:1: invalid YAML: an alias contains itself");
  EXPECT_EQ(YamlError(","), "f:1: invalid YAML: did not find expected node content");
  EXPECT_EQ(YamlError(std::string(65, '[') + std::string(65, ']')),
            "f:1: invalid YAML: nested deeper than the limit of 64");
  EXPECT_EQ(YamlError("a: &a {y: 2}\nb: {y: 3, <<: *a}"),
            "f:2: invalid YAML: << gives 'y' a second time; put << first");
  const std::string deep = std::string(40, '[') + "*a" + std::string(40, ']');
  EXPECT_EQ(YamlError("- &a " + std::string(40, '[') + std::string(40, ']') + "\n- " + deep),
            "f:2: invalid YAML: nested deeper than the limit of 64");
  std::string bomb = "- &a0 x\n";
  for (int i = 1; i < 40; ++i) bomb += fmt::format("- &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_NE(YamlError(bomb).find("with aliases expanded"), std::string::npos);
}

TEST(ApiJson, ATenantsAnnotationsCannotPassForFields) {
  const std::string list(R"({"kind": "PodList", "items": [
    {"metadata": {"uid": "u", "annotations": {"uid": "forged", "/status/phase": "Failed"}},
     "status": {"phase": "Running"}},
    {"metadata": {"uid": "v", "annotations": {"cri-guard/keep": "true"}},
     "status": {"phase": "Failed", "containerStatuses": [
       {"state": {"terminated": {"finishedAt": "2026-01-02T00:00:00Z"}}},
       {"state": {"terminated": {"finishedAt": "2026-01-01T00:00:00Z"}}}]}}]})");
  std::vector<ApiPod> pods;
  kube::PodFields fields({"/kind"}, "/items", [&](ApiPod pod) { pods.push_back(std::move(pod)); });
  ASSERT_TRUE(kube::VisitJson(list, fields).ok());
  ASSERT_EQ(pods.size(), 2U);
  EXPECT_EQ(pods[0].uid, "u");
  EXPECT_FALSE(pods[0].finished() || pods[0].keep);
  EXPECT_TRUE(pods[1].finished() && pods[1].keep);
  EXPECT_EQ(pods[1].finished_at, base::ParseTime("2026-01-02T00:00:00Z"));
}

}  // namespace
}  // namespace guard
