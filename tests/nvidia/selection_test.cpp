#include "nvidia/selection.hpp"

#include "support/standin.hpp"

namespace gpuwhy {
namespace {

using testing::HasSubstr;

/// The ids chosen, and "!" if there is a warning.
std::string chosen(const std::string& machine, const GpuChoice& choice) {
  const Selection selection = select_gpus(Standin(machine).gpus(), choice);
  std::string ids;
  for (const NvidiaGpu& gpu : selection.gpus) ids += gpu.device.id + " ";
  return ids + (selection.warning.empty() ? "" : "!");
}

std::string visible(const std::string& machine, const std::string& value) {
  return chosen(machine, {.visible_devices = value});
}

TEST(Selection, FollowsCudaVisibleDevices) {
  EXPECT_EQ(chosen("gpus=3", {}), "0 1 2 ");
  EXPECT_EQ(visible("gpus=4", "3, 1"), "1 3 ");
  EXPECT_EQ(visible("gpus=4", "GPU-a2000000-0000-0000-0000-000000000000,GPU-a0"), "0 2 ");
  EXPECT_EQ(visible("gpus=4", "0,2,-1,1"), "0 2 ");
  EXPECT_EQ(visible("gpus=4", "1,9,2"), "1 ");
}

TEST(Selection, HidesEveryGpuWhenCudaWould) {
  for (const char* value : {"", "-1", "NoDevFiles", "7", "GPU-a", "GPU-ff"})
    EXPECT_EQ(visible("gpus=2", value), "!") << value;
}

TEST(Selection, WatchesAllWhereCudasOrderIsNotTheBusOrder) {
  EXPECT_EQ(visible("gpus=2 unlike=1", "1"), "0 1 !");
  EXPECT_EQ(chosen("gpus=2 unlike=1", {.visible_devices = "1", .bus_order = true}), "1 ");
  EXPECT_EQ(visible("gpus=2 unlike=1", "GPU-a1"), "1 ");
}

TEST(Selection, TakesEachNameOfAMigInstance) {
  EXPECT_EQ(visible("gpus=2 mig=3", "MIG-b1000000-0000-0000-0000-000000000000"), "0:1 ");
  EXPECT_EQ(visible("gpus=2 mig=3", "MIG-GPU-a0000000-0000-0000-0000-000000000000/9/0"), "0:2 ");
  EXPECT_EQ(visible("gpus=2 mig=2", "GPU-a0"), "0:0 0:1 ");
  EXPECT_EQ(visible("mig=1", "0"), "0:0 ");
}

TEST(Selection, TheFlagOutranksTheVariable) {
  EXPECT_EQ(chosen("gpus=4", {"2,GPU-A3,11:00.0", "0"}), "1 2 3 ");
  EXPECT_EQ(chosen("gpus=2", {"all", ""}), "0 1 ");
  EXPECT_EQ(chosen("gpus=2 mig=2", {"0:1,1"}), "0:1 1 ");
  EXPECT_THAT(error_of([] { chosen("gpus=2", {"0,5"}); }),
              HasSubstr("'5' names no single GPU. Give 0 or 1"));
}

}  // namespace
}  // namespace gpuwhy
