// The PTX interpreter itself: its checks fire, and its instructions do what the
// PTX manual says in the corners that comparing ops with the CPU may not reach.

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/cuda/ptx/grid.h"
#include "tests/support/matchers.h"

namespace farhand::internal::ptx {
namespace {

using testing::Each;

// A word for each thread, in one allocation.
class Words final : public GlobalMemory {
 public:
  static constexpr uint64_t kAddress = uint64_t{1} << 40;

  explicit Words(int64_t count) : values(count) {}

  std::vector<uint32_t> values;

 private:
  Region Find(uint64_t /*address*/, std::string& /*problem*/) override {
    return {kAddress, 4 * values.size(),
            reinterpret_cast<std::byte*>(values.data())};
  }
};

// Before the body, %thread is the thread's index, %words is the address of the
// words, and %mine is that of the thread's own. After it, %out is stored there.
constexpr std::string_view kPrologue = R"(
.version 9.0
.target sm_90
.address_size 64
.func (.param .b32 result) twice(.param .b32 x) {
  .reg .b32 %r<2>;
  ld.param.b32 %r0, [x];
  add.s32 %r1, %r0, %r0;
  st.param.b32 [result], %r1;
  ret;
}
.visible .entry kernel(.param .u64 words) {
  .reg .b32 %thread, %out, %r<9>;
  .reg .b64 %words, %mine, %d<9>;
  .reg .pred %p<3>;
  .shared .align 4 .b8 shared[256];
  .shared .align 4 .b8 neighbour[256];
  .local .align 4 .b8 local[8];
  ld.param.u64 %words, [words];
  mad.lo.u32 %thread, %ctaid.x, %ntid.x, %tid.x;
  mad.wide.u32 %mine, %thread, 4, %words;
)";
constexpr std::string_view kEpilogue = "st.global.u32 [%mine], %out; ret; }";

struct Outcome {
  std::vector<uint32_t> words;
  int64_t instructions;
};

absl::StatusOr<Outcome> RunPtx(std::string_view body, Launch launch = {}) {
  FARHAND_ASSIGN_OR_RETURN(const auto module, Module::Parse(absl::StrCat(
                                                  kPrologue, body, kEpilogue)));
  FARHAND_ASSIGN_OR_RETURN(const Program program,
                           Program::Decode(*module, "kernel"));
  const void* const argument = &Words::kAddress;
  launch.arguments = PackArguments(program, &argument);
  Words words(Volume(launch.grid) * Volume(launch.block));
  FARHAND_ASSIGN_OR_RETURN(const int64_t instructions,
                           RunGrid(program, launch, words));
  return Outcome{words.values, instructions};
}

Launch Threads(uint32_t count, uint64_t seed = 0) {
  return {.block = {count, 1, 1}, .seed = seed};
}

// The different results that `body` has under 20 seeds.
std::set<std::vector<uint32_t>> Results(std::string_view body, Launch launch) {
  std::set<std::vector<uint32_t>> results;
  for (launch.seed = 0; launch.seed < 20; ++launch.seed)
    results.insert(RunPtx(body, launch).value().words);
  return results;
}

TEST(Ptx, RefusesAccessesOutOfBounds) {
  EXPECT_ERROR(RunPtx("ld.global.u32 %out, [%mine+4];", Threads(8)),
               Code::kInternal, "thread 7 reads 4 bytes at 0x10000000020",
               "out of bounds", "ld.global.u32 %out, [%mine+4]");
  for (const std::string_view body :
       {"st.u8 [%words+-1], 0;", "st.global.v2.u32 [%words], {0, 0};",
        "atom.global.add.u32 %out, [%words+4], 1;",
        "ld.shared.u32 %out, [shared+256];", "st.u32 [neighbour+-4], 0;",
        "ld.shared.u32 %out, [%words];", "st.local.u32 [local+8], 0;",
        "ld.param.u32 %out, [words+8];"}) {
    EXPECT_ERROR(RunPtx(body), Code::kInternal, "out of bounds") << body;
  }
}

TEST(Ptx, RefusesMisalignedAccesses) {
  for (const std::string_view body :
       {"ld.global.u32 %out, [%words+2];",
        "ld.global.v2.u32 {%r0, %r1}, [%words+4];",
        "st.shared.u16 [shared+1], 0;", "ld.local.u32 %out, [local+2];",
        "ld.param.u32 %out, [words+1];",
        // A variable has only the alignment that it declares.
        "ld.shared.u64 %d0, [shared];"}) {
    EXPECT_ERROR(RunPtx(body, Threads(8)), Code::kInternal, "misaligned")
        << body;
  }
}

TEST(Ptx, RefusesAddressesInTheWrongStateSpace) {
  EXPECT_ERROR(RunPtx("ld.global.u32 %out, [shared];"), Code::kInternal,
               "another state space");
  EXPECT_ERROR(RunPtx("st.param.u32 [words], 0;"), Code::kInternal,
               "read-only");
}

TEST(Ptx, RefusesWhatItDoesNotKnowEvenIfItWouldNotRun) {
  for (const std::string instruction :
       {"dp4a.u32.u32 %out, 1, 2, 3", "add.sat.s32 %out, 1, 2",
        "add.f16 %out, %r0, %r1", "ld.global.mmio.u32 %out, [%words]",
        "add.s32 %out, 1", "bar.sync 1, 64", "and.pred %p0, !%p1, %p2"}) {
    EXPECT_ERROR(RunPtx("ret;" + instruction + ";"), Code::kUnimplemented,
                 "unknown instruction: " + instruction);
  }
  EXPECT_ERROR(RunPtx("mov.u32 %out, %clock;"), Code::kUnimplemented, "%clock");
}

// Each thread reads what thread ^ distance has written to shared memory.
std::string Exchange(int distance, std::string_view barrier) {
  return absl::StrCat(
      "mad.lo.u32 %r0, %thread, 4, shared; st.shared.u32 [%r0], %thread;",
      barrier, "xor.b32 %r1, %thread, ", distance,
      "; mad.lo.u32 %r0, %r1, 4, shared; ld.shared.u32 %out, [%r0];"
      "sub.s32 %out, %out, %r1;");
}

TEST(Ptx, AMissingBarrierGivesWrongResults) {
  const auto is_right = testing::ElementsAre(Each(0));
  EXPECT_THAT(Results(Exchange(32, "bar.sync 0;"), Threads(64)), is_right);
  EXPECT_THAT(Results(Exchange(1, "bar.warp.sync -1;"), Threads(64)), is_right);

  const auto is_wrong = Each(testing::Not(Each(0)));
  EXPECT_THAT(Results(Exchange(32, "bar.warp.sync -1;"), Threads(64)),
              is_wrong);
  EXPECT_THAT(Results(Exchange(1, ""), Threads(64)), is_wrong);
}

TEST(Ptx, TheSeedDecidesTheOrderOfLanesWarpsAndBlocks) {
  constexpr std::string_view kTakeTicket =
      "atom.shared.exch.b32 %r0, [shared], 1;"
      "setp.eq.u32 %p0, %r0, 1; selp.u32 %out, 1, 0, %p0;";
  EXPECT_GT(Results(kTakeTicket, Threads(2)).size(), 1);
  std::set<bool> first_warp_won;
  for (const std::vector<uint32_t>& words : Results(kTakeTicket, Threads(64)))
    first_warp_won.insert(std::ranges::find(words, 0) < words.begin() + 32);
  EXPECT_EQ(first_warp_won.size(), 2);
  EXPECT_EQ(RunPtx(kTakeTicket, Threads(64, 7)).value().words,
            RunPtx(kTakeTicket, Threads(64, 7)).value().words);

  const auto follow_first_block = [](std::string_view load) {
    return Results(
        absl::StrCat(load, " %out, [%words]; add.s32 %out, %out, 1;"),
        {.grid = {2, 1, 1}});
  };
  EXPECT_EQ(follow_first_block("ld.global.u32").size(), 2);
  // This is how a block would wait for an earlier one.
  EXPECT_THAT(follow_first_block("ld.relaxed.gpu.u32"),
              testing::ElementsAre(testing::ElementsAre(1, 2)));
}

TEST(Ptx, SharedAndLocalMemoryStartAsGarbage) {
  EXPECT_GT(Results("ld.shared.u32 %out, [shared];", {}).size(), 1);
  EXPECT_GT(Results("ld.local.u32 %out, [local];", {}).size(), 1);
}

TEST(Ptx, ReportsDeadlocks) {
  for (const std::string_view body :
       {"setp.lt.u32 %p0, %thread, 32; @%p0 bar.sync 0; @!%p0 bar.sync 1;",
        "setp.lt.u32 %p0, %thread, 5; @%p0 bar.sync 0; @!%p0 bar.sync 0;",
        "setp.lt.u32 %p0, %thread, 5;"
        "@%p0 shfl.sync.idx.b32 %out, 1, 0, 31, -1; bar.sync 0;"}) {
    EXPECT_ERROR(RunPtx(body, Threads(64)), Code::kInternal, "deadlock")
        << body;
  }
}

TEST(Ptx, BarriersDoNotWaitForThreadsThatHaveExited) {
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       RunPtx("setp.ge.u32 %p0, %thread, 40; @%p0 exit;"
                              "bar.red.popc.u32 %out, 0, !%p0;",
                              Threads(96)));
  EXPECT_EQ(outcome.words[39], 40);
}

TEST(Ptx, ReportsTrapsAndEndlessLoops) {
  EXPECT_ERROR(RunPtx("trap;"), Code::kInternal, "trapped");
  EXPECT_ERROR(RunPtx("again: bra again;"), Code::kInternal, "endless");
}

TEST(Ptx, CountsEachInstructionOfEachThread) {
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       RunPtx("setp.lt.u32 %p0, %thread, 10; @%p0 bra skip;"
                              "mov.u32 %out, 1; skip:",
                              Threads(50)));
  EXPECT_EQ(outcome.instructions, 50 * (3 + 2 + 2) + 40);
}

struct Example {
  std::string_view body;
  uint32_t out;
};

void ExpectOfThread(int thread, const Launch& launch,
                    const std::vector<Example>& examples) {
  for (const auto& [body, out] : examples) {
    SCOPED_TRACE(body);
    ASSERT_OK_AND_ASSIGN(const Outcome outcome, RunPtx(body, launch));
    EXPECT_EQ(outcome.words[thread], out);
  }
}

TEST(Ptx, ComputesOnIntegersAndBits) {
  ExpectOfThread(
      0, {},
      {{"mul.hi.s32 %out, -2, 0x40000000;", 0xFFFFFFFF},
       {"mul.hi.u64 %d0, -1, 5; cvt.u32.u64 %out, %d0;", 4},
       {"div.s32 %out, 0x80000000, -1;", 0x80000000},
       {"add.cc.u32 %r0, -1, 1; addc.u32 %out, 5, 0;", 6},
       {"sub.cc.u32 %r0, 0, 1; subc.u32 %out, 5, 0;", 4},
       {"shr.s32 %out, 0x80000000, 40;", 0xFFFFFFFF},
       {"shl.b32 %out, 1, 32;", 0},
       {"shf.l.wrap.b32 %out, 0xF0000000, 1, 36;", 0x1F},
       {"shf.r.clamp.b32 %out, 1, 2, 40;", 2},
       {"bfe.s32 %out, 0xF00, 8, 4;", 0xFFFFFFFF},
       {"bfe.u32 %out, 0xF0000000, 28, 8;", 0xF},
       {"bfi.b32 %out, 0xFF, 0, 4, 4;", 0xF0},
       {"bfind.shiftamt.u32 %out, 0x100;", 23},
       {"bmsk.clamp.b32 %out, 4, 8;", 0xFF0},
       {"lop3.b32 %out, 0xF0, 0xCC, 0xAA, 0x96; and.b32 %out, %out, 255;",
        0x96},
       {"prmt.b32 %out, 0x33221180, 0x77665544, 0x8701;", 0xFF778011},
       {"{ .reg .b128 q; mov.b128 q, {7, 9}; .shared .align 16 .b8 wide[16];"
        "st.shared.b128 [wide], q; ld.shared.u32 %out, [wide+8]; }",
        9},
       {"{ .param .b32 in, back; st.param.b32 [in], 21;"
        "call.uni (back), twice, (in); ld.param.b32 %out, [back]; }",
        42},
       {"mov.u32 %out, 1; { .reg .b32 %out; mov.u32 %out, 2; }", 1}});
}

TEST(Ptx, RoundsFloatsAsAGpuDoes) {
  ExpectOfThread(
      0, {},
      {{"add.f32 %out, 0fFFC00001, 0f3F800000;", 0x7FFFFFFF},
       {"add.rp.f32 %out, 0f3F800000, 0f00800000;", 0x3F800001},
       {"fma.rm.f32 %out, 0f3F800000, 0f3F800000, 0f80800000;", 0x3F7FFFFF},
       {"mul.f32 %out, 0f80800000, 0f3F000000;", 0x80400000},
       {"mul.ftz.f32 %out, 0f80800000, 0f3F000000;", 0x80000000},
       {"div.approx.f32 %out, 0f00000002, 0f00000001;", 0x40000000},
       {"div.approx.f32 %out, 0f7F000000, 0f7F000000;", 0},
       {"min.f32 %out, 0f00000000, 0f80000000;", 0x80000000},
       {"max.f32 %out, 0f7FC00000, 0f3F800000;", 0x3F800000},
       {"cvt.rzi.s32.f32 %out, 0f7F800000;", 0x7FFFFFFF},
       {"cvt.rni.s32.f32 %out, 0f40200000;", 2},
       {"cvt.rzi.s32.f32 %out, 0f7FC00000;", 0},
       {"cvt.rz.f32.u32 %out, 0xFFFFFFFF;", 0x4F7FFFFF},
       {"cvt.rn.f16.f32 %out, 0f477FF000;", 0x7C00},
       {"cvt.rz.f16.f32 %out, 0f477FF000;", 0x7BFF},
       {"cvt.rn.f16.f32 %out, 0f33C00000;", 2},
       // Rounding to float32 first would make it a tie.
       {"cvt.rn.bf16.f64 %out, 0d3FF0100000000001;", 0x3F81},
       {"cvt.rn.bf16x2.f32 %out, 0f3F808000, 0fBF818000;", 0x3F80BF82}});
}

TEST(Ptx, ExchangesValuesBetweenLanes) {
  ExpectOfThread(
      5, Threads(32),
      {{"shfl.sync.bfly.b32 %out, %thread, 3, 31, -1;", 6},
       {"shfl.sync.up.b32 %out, %thread, 6, 0, -1;", 5},
       {"shfl.sync.down.b32 %r0|%p0, %thread, 3, 0x1807, -1;"
        "selp.u32 %out, 99, %r0, %p0;",
        5},
       {"shfl.sync.idx.b32 %out, %thread, 2, 0x1C03, -1;", 6},
       {"setp.lt.u32 %p0, %thread, 8; vote.sync.ballot.b32 %out, !%p0, -1;",
        0xFFFFFF00},
       {"shr.u32 %r0, %thread, 2; match.any.sync.b32 %out, %r0, -1;", 0xF0},
       {"redux.sync.add.u32 %out, %thread, -1;", 496},
       {"neg.s32 %r0, %thread; redux.sync.min.s32 %out, %r0, -1;", -31U},
       {"setp.ge.u32 %p0, %thread, 8; selp.u32 %r0, 0xFFFFFF00, 0xFF, %p0;"
        "redux.sync.max.u32 %out, %thread, %r0;",
        7},
       {"activemask.b32 %r0; and.b32 %out, %r0, %lanemask_eq;", 1 << 5}});
}

}  // namespace
}  // namespace farhand::internal::ptx
