#include "trace/kernel_table.hpp"

#include <gtest/gtest.h>

namespace gpuwhy {
namespace {

TEST(RowGatherer, GivesARowTheShapeThatTookLongestInAll) {
  RowGatherer gatherer({.name = "k", .calls = 99, .seconds = 99, .most_blocks = 999});
  gatherer.add(1, {.blocks = 100}, 4, 2);
  gatherer.add(2, {.blocks = 200}, 1, 3);
  gatherer.add(1, {.blocks = 100}, 2, 2);
  const KernelRow& row = gatherer.row();
  EXPECT_EQ(row.shape, 1U);
  EXPECT_EQ(row.fit.blocks, 100);
  EXPECT_EQ(row.name, "k");
  EXPECT_EQ(row.calls, 7U);
  EXPECT_EQ(row.seconds, 7);
  EXPECT_EQ(row.least_blocks, 100);
  EXPECT_EQ(row.most_blocks, 200);
}

}  // namespace
}  // namespace gpuwhy
