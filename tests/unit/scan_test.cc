#include "cri/scan.h"

#include <gtest/gtest.h>

#include <protozero/pbf_writer.hpp>

#include "cri/refusal.h"
#include "tests/support/dice.h"
#include "tests/support/oracle.h"

namespace guard::testing {
namespace {

using protozero::pbf_writer;

std::string RandomEntry(Dice& dice) {
  std::string bytes;
  pbf_writer entry(bytes);
  entry.add_string(1, dice.Of<std::string>({"io.kubernetes.pod.uid", "io.kubernetes.pod.name",
                                            "io.kubernetes.pod.namespace", "cri-guard/keep",
                                            "io.kubernetes.container.name",
                                            "kubernetes.io/config.source", dice.Bytes(30)}));
  if (!dice.OneIn(8)) entry.add_string(2, dice.Of<std::string>({"api", "true", dice.Bytes(300)}));
  return bytes;
}

// Known and unknown fields in any order, repeated, and of the wrong wire type. Every
// length-delimited field is a valid message, so the generated parser accepts it at any number.
std::string RandomItem(Dice& dice) {
  std::string bytes;
  pbf_writer item(bytes);
  item.add_string(1, dice.Hex(64));
  for (std::uint32_t left = dice.Below(30); left > 0; --left) {
    const std::uint32_t field = dice.OneIn(6) ? 2 + dice.Below(3000) : 2 + dice.Below(8);
    std::string metadata;
    pbf_writer(metadata).add_string(1 + dice.Below(18),
                                    dice.Of<std::string>({"api", dice.Bytes(9)}));
    pbf_writer(metadata).add_uint64(dice.Of({2U, 4U}), dice.Any() >> dice.Below(64));
    switch (dice.Below(8)) {
      case 0:
        item.add_uint64(field, dice.Any() >> dice.Below(64));
        break;
      case 1:
        item.add_uint32(field, dice.Below(5));
        break;
      case 2:
        dice.OneIn(2) ? item.add_fixed32(field, 7) : item.add_fixed64(field, 7);
        break;
      case 3:
        item.add_string(field, metadata);
        break;
      default:
        item.add_string(field, RandomEntry(dice));
    }
  }
  return bytes;
}

template <typename Item, typename Response, typename Items>
void CheckAgainstParser(const Items& items_of) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    std::string reply;
    std::vector<std::size_t> sizes;
    for (std::uint32_t left = dice.Below(12); left > 0; --left) {
      if (dice.OneIn(5)) pbf_writer(reply).add_uint64(1 + dice.Below(40), dice.Any());
      if (dice.OneIn(5)) pbf_writer(reply).add_string(2 + dice.Below(40), dice.Bytes(200));
      const std::size_t before = reply.size();
      pbf_writer(reply).add_string(1, RandomItem(dice));
      sizes.push_back(reply.size() - before);
    }
    Response parsed;
    ASSERT_TRUE(parsed.ParseFromString(reply));
    const auto list = cri::Scan<Item>(Chunks(reply, dice.Of({1U, 7U, 300U, 16384U})));
    ASSERT_TRUE(list.ok()) << list.status();
    ASSERT_TRUE(Agree(list->items, items_of(parsed)));
    EXPECT_EQ(list->bytes, reply.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) EXPECT_EQ(list->items[i].bytes, sizes[i]);
  }
}

TEST(Scan, ContainersAgreeWithTheGeneratedParser) {
  CheckAgainstParser<cri::Container, v1::ListContainersResponse>(
      [](const auto& parsed) -> const auto& { return parsed.containers(); });
}

TEST(Scan, SandboxesAgreeWithTheGeneratedParser) {
  CheckAgainstParser<cri::Sandbox, v1::ListPodSandboxResponse>(
      [](const auto& parsed) -> const auto& { return parsed.items(); });
}

TEST(Scan, RefusesEveryTruncation) {
  Dice dice(1);
  std::string reply;
  pbf_writer(reply).add_string(1, RandomItem(dice));
  for (std::size_t length = 1; length < reply.size(); ++length) {
    const auto list =
        cri::Scan<cri::Container>(Chunks(std::string_view(reply).substr(0, length), 5));
    EXPECT_TRUE(absl::IsDataLoss(list.status())) << length;
  }
}

TEST(Scan, RefusesAnItemWithoutAnId) {
  const std::string_view empty_item("\x0a\x00", 2);
  EXPECT_EQ(cri::Scan<cri::Sandbox>(Chunks(empty_item, 2)).status().message(),
            "malformed reply: an item has no id");
}

TEST(Refusal, TellsTheRuntimesLimitFromOurs) {
  EXPECT_EQ(
      cri::ParseRefusal("grpc: trying to send message larger than max (16986000 vs. 16777216)"),
      (cri::Refusal{16986000, 16777216, true}));
  EXPECT_EQ(cri::ParseRefusal("Received message larger than max (2000 vs. 1024)"),
            (cri::Refusal{2000, 1024, false}));
}

TEST(Refusal, IgnoresNumbersThatMakeNoSense) {
  for (const std::string numbers : {"", "1 vs. 2)", "5 vs. 0)", "-5 vs. 2)", "5 vs. 2",
                                    "99999999999999999999 vs. 2)", "4294967296 vs. 2)"}) {
    EXPECT_EQ(cri::ParseRefusal("message larger than max (" + numbers), std::nullopt) << numbers;
  }
}

}  // namespace
}  // namespace guard::testing
