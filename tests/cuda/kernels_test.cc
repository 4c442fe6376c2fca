// The compiled CUDA kernels, against the CPU.

#include <iostream>
#include <map>
#include <string>
#include <string_view>

#include "absl/strings/str_replace.h"
#include "tensor/dtype_kind.h"
#include "tests/cuda/on_stand_in.h"
#include "tests/support/cuda/stand_in.h"
#include "tests/support/tensors.h"

namespace farhand::internal {
namespace {

using Kernels = OnStandIn;

// "ns::Kernel", from "void ns::Kernel<float>(float*)".
std::string TemplateOf(std::string_view kernel) {
  std::string name = absl::StrReplaceAll(
      kernel, {{"(anonymous namespace)::", ""}, {"void ", ""}});
  name.resize(name.find_first_of("<("));
  return name;
}

TEST_F(Kernels, AgreeWithTheCpuAndEveryTemplateRuns) {
  stand_in::ResetCounters();
  ASSERT_OK_AND_ASSIGN(const std::string cases,
                       CheckAllOps(subject(), Effort::kAllButLarge));

  const stand_in::Counters counters = stand_in::GetCounters();
  std::map<std::string, bool> template_ran;
  int kernels_run = 0;
  for (const stand_in::KernelCounts& kernel : counters.kernels) {
    kernels_run += kernel.instructions > 0 ? 1 : 0;
    template_ran[TemplateOf(kernel.name)] |= kernel.instructions > 0;
  }
  std::cout << cases << "; " << kernels_run << " of " << counters.kernels.size()
            << " kernels ran, of " << template_ran.size() << " templates\n";
  for (const auto& [name, ran] : template_ran) {
    // CUB never launches it: it only asks what it was compiled for.
    if (name.ends_with("::EmptyKernel")) continue;
    EXPECT_TRUE(ran) << name << " never ran";
  }
}

TEST_F(Kernels, ASeedWhoseParametersAreBadFails) {
  const Tensor seed = session.Fill({2}, 1, DType::kUInt64, gpu);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> checked,
                       session.Call("_random_check", {seed, false}));
  EXPECT_TRUE(IsError(checked[0].Wait(kPatience), Code::kInvalidArgument,
                      {"parameter of the distribution"}));
}

TEST_F(Kernels, CopiesBetweenGpusKeepEveryBit) {
  stand_in::ResetCounters();
  const std::vector<Range> odd_strides = {{.start = 1, .step = 3},
                                          {.step = -5}};
  for (const DType dtype : kAllDTypes) {
    SCOPED_TRACE(DTypeName(dtype));
    const HostTensor bits = RandomBits(dtype, {67, 301}, /*seed=*/1);
    const Tensor there = session.Upload(bits, gpu).To(other_gpu);
    EXPECT_TRUE(Same(there.Fetch(kPatience), bits));

    ASSERT_OK_AND_ASSIGN(
        const HostTensor part,
        Slice(session.Upload(bits, cpu), odd_strides).Fetch(kPatience));
    EXPECT_TRUE(Same(Slice(there, odd_strides).To(gpu).Fetch(kPatience), part));
  }
  EXPECT_GE(stand_in::Calls("cudaMemcpyPeerAsync"), 2 * kNumDTypes);
}

// Streams are lazy, so a copy that did not wait for its source's kernel would
// read garbage.
TEST_F(Kernels, CopiesBetweenGpusWaitForTheKernelsOnBothSides) {
  Tensor x = session.Fill({1000}, 0, DType::kInt32, gpu);
  for (int i = 0; i < 20; ++i) x = (x + 1).To(i % 2 == 0 ? other_gpu : gpu);
  EXPECT_THAT(Values<int32_t>(x),
              testing::AllOf(testing::SizeIs(1000), testing::Each(20)));
}

}  // namespace
}  // namespace farhand::internal
