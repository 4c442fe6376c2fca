// Speaks the protocol by hand, well and badly, to a real worker.

#include "proto/protocol.h"

#include <fstream>
#include <memory>
#include <random>
#include <semaphore>
#include <string>
#include <vector>

#include "base/version.h"
#include "remote_mgr/handle_id.h"
#include "tests/support/cluster.h"
#include "tests/support/plain_call.h"
#include "tests/support/recorder.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {
namespace {

using Entry = std::vector<uint64_t>;  // The kind, then the operands.

constexpr auto kUInt8 = static_cast<uint64_t>(DType::kUInt8);
constexpr uint64_t Word(uint64_t op) { return HandleId(op).word(); }

v1::RunRequest Batch(const std::vector<Entry>& entries) {
  v1::RunRequest batch;
  for (const Entry& entry : entries) {
    batch.add_entries(entry[0] | (entry.size() - 1) << kEntryKindBits);
    batch.mutable_entries()->Add(entry.begin() + 1, entry.end());
  }
  return batch;
}

v1::Delivery DeliveryOf(uint64_t receive, const std::string& data) {
  v1::Delivery delivery;
  delivery.set_receive(receive);
  delivery.set_data(data);
  return delivery;
}

// One call, from its caller's side.
template <typename Request, typename Response>
struct RawCall {
  RawCall(WorkerInterface& worker,
          SinkPtr<Request> (WorkerInterface::*method)(SinkPtr<Response>,
                                                      absl::Time),
          Request first)
      : requests((worker.*method)(responses, absl::InfiniteFuture())) {
    requests->Send(std::move(first));
  }

  const std::shared_ptr<Recorder<Response>> responses =
      Recorder<Response>::New();
  const SinkPtr<Request> requests;
};

// Handle 1 holds "safe" throughout, and another session has a tensor too.
class ProtocolTest : public testing::Test {
 protected:
  ProtocolTest() {
    v1::RunRequest upload =
        Batch({{v1::RECEIVE, 1, kClientSlot, 0, kUInt8, 4}});
    *upload.add_deliveries() = DeliveryOf(1, "safe");
    EXPECT_OK(Rejection(upload));
  }

  ~ProtocolTest() override {
    EXPECT_THAT(Values<float>(bystander_ + 1), testing::ElementsAre(2));
  }

  static v1::RunRequest Hello(uint32_t version = kMaxProtocolVersion) {
    v1::RunRequest request;
    request.mutable_hello()->set_min_version(version);
    request.mutable_hello()->set_max_version(version);
    request.mutable_hello()->set_release("9.9");
    return request;
  }

  // All that the worker says up to its acknowledgement.
  absl::StatusOr<v1::RunResponse> Exchange(v1::RunRequest batch) {
    batch.set_sequence(++sequence_);
    run_.requests->Send(batch);
    v1::RunResponse all;
    while (all.received_up_to() < sequence_) {
      FARHAND_ASSIGN_OR_RETURN(const v1::RunResponse response,
                               run_.responses->Next());
      all.MergeFrom(response);
    }
    return all;
  }

  absl::Status Rejection(const v1::RunRequest& batch) {
    FARHAND_ASSIGN_OR_RETURN(const v1::RunResponse response, Exchange(batch));
    return response.rejections().empty() ? absl::OkStatus()
                                         : DecodeError(response.rejections(0));
  }

  absl::StatusOr<std::string> Fetch(uint64_t op) {
    FARHAND_ASSIGN_OR_RETURN(
        v1::RunResponse response,
        Exchange(Batch({{v1::FETCH, Word(op), sequence_}})));
    while (response.answers().empty()) {
      FARHAND_ASSIGN_OR_RETURN(response, run_.responses->Next());
    }
    if (response.answers(0).has_error())
      return DecodeError(response.answers(0).error());
    return response.answers(0).data();
  }

  // The result of a receive with these operands after its source.
  absl::StatusOr<std::string> Receive(const Entry& operands,
                                      const std::string& data) {
    Entry entry = {v1::RECEIVE, ++op_, kClientSlot};
    entry.insert(entry.end(), operands.begin(), operands.end());
    v1::RunRequest batch = Batch({entry});
    *batch.add_deliveries() = DeliveryOf(op_, data);
    FARHAND_RETURN_IF_ERROR(Rejection(batch));
    return Fetch(op_);
  }

  absl::StatusOr<std::string> Op(const std::string& name, Entry inputs,
                                 uint32_t device = 0) {
    inputs.insert(inputs.begin(), {v1::OP, 0, ++op_});
    v1::RunRequest batch = Batch({{v1::DEFINE, 0, 0}, inputs});
    batch.add_signatures()->set_op(name);
    batch.mutable_signatures(0)->set_device(device);
    FARHAND_RETURN_IF_ERROR(Rejection(batch));
    return Fetch(op_);
  }

  // Runs `name` on handle 1 and a number.
  absl::StatusOr<std::string> WithNumber(const std::string& name,
                                         uint32_t position, int64_t value,
                                         uint64_t kind = v1::OP) {
    Entry entry = {kind, 0, ++op_};
    if (kind == v1::WRITE) entry.insert(entry.end(), {7, 0});
    entry.push_back(Word(1));
    v1::RunRequest batch = Batch({{v1::DEFINE, 0, 0}, entry});
    v1::Signature& signature = *batch.add_signatures();
    signature.set_op(name);
    signature.mutable_number()->set_position(position);
    signature.mutable_number()->set_dtype(kUInt8);
    signature.mutable_number()->mutable_value()->set_integer(value);
    FARHAND_RETURN_IF_ERROR(Rejection(batch));
    return Fetch(op_);
  }

  // Issues a receive of `size` bytes, and returns its op id.
  uint64_t Expect(uint64_t size) {
    EXPECT_OK(
        Rejection(Batch({{v1::RECEIVE, ++op_, kClientSlot, 0, kUInt8, size}})));
    return op_;
  }

  v1::WriteRequest OfferFor(uint64_t receive) const {
    v1::WriteRequest offer;
    *offer.mutable_destination() = session_;
    offer.set_receive(receive);
    return offer;
  }

  auto EagerOffer(uint64_t receive) const {
    v1::WriteRequest offer = OfferFor(receive);
    offer.set_eager(true);
    offer.set_confirm(true);
    return RawCall(*worker_, &WorkerInterface::Write, offer);
  }

  auto Offer(uint64_t receive, uint32_t stripe = 0,
             uint32_t stripes = 0) const {
    v1::WriteRequest offer = OfferFor(receive);
    offer.set_stripe(stripe);
    offer.set_stripes(stripes);
    return RawCall(*worker_, &WorkerInterface::Write, offer);
  }

  static v1::WriteRequest ChunkOf(uint64_t offset, const std::string& data) {
    v1::WriteRequest request;
    request.mutable_chunk()->set_offset(offset);
    request.mutable_chunk()->set_data(data);
    return request;
  }

  absl::Status Push(const v1::SessionRef& session,
                    const std::vector<v1::Delivery>& deliveries) const {
    v1::PushRequest push;
    *push.mutable_destination() = session;
    push.mutable_deliveries()->Add(deliveries.begin(), deliveries.end());
    return RawCall(*worker_, &WorkerInterface::Push, push)
        .responses->Next()
        .status();
  }

  absl::StatusOr<std::string> Read(const v1::SessionRef& session, uint64_t op,
                                   uint64_t offset, uint64_t end = 0) const {
    v1::ReadRequest request;
    *request.mutable_source() = session;
    request.mutable_tensor()->set_incarnation(session.incarnation());
    request.mutable_tensor()->set_handle(Word(op));
    request.set_offset(offset);
    request.set_end(end);
    FARHAND_ASSIGN_OR_RETURN(
        const auto response,
        RawCall(*worker_, &WorkerInterface::Read, request).responses->Next());
    return std::string(response.chunk().data());
  }

  void ExpectIntact() { EXPECT_EQ(Fetch(1).value_or("lost"), "safe"); }

  const Cluster cluster_{1,
                         {"--memory_limit=64MiB", "--max_handles=20000",
                          "--data_dir=" + testing::TempDir()}};
  const Tensor bystander_ = cluster_.Ones(4, 0);
  GrpcWorkerEnv env_{/*completion_queues=*/1};
  const std::shared_ptr<WorkerInterface> worker_ =
      GrpcWorkerCache(env_, {}, {})
          .GetWorkerAt(*Address::Parse(cluster_.address(0)), 0);
  const RawCall<v1::RunRequest, v1::RunResponse> run_{
      *worker_, &WorkerInterface::Run, Hello()};
  const v1::SessionRef session_ = run_.responses->Next()->welcome().session();
  uint64_t sequence_ = 0;
  uint64_t op_ = 1;
};

TEST_F(ProtocolTest, RefusesQuestionsAndAttachmentsThatMakeNoSense) {
  EXPECT_ERROR(Rejection(Batch({{v1::ASK, 7, 0}})), Code::kInvalidArgument,
               "no question 0");
  EXPECT_ERROR(Rejection(Batch({{v1::FORGET, 7}})), Code::kInvalidArgument,
               "not open");
  v1::RunRequest batch = Batch({{v1::ASK, 7, 0},
                                {v1::ASK, 8, 1},
                                {v1::ATTACH, 2, 8, 0, 0},
                                {v1::ATTACH, 3, 9, 0, 0}});
  v1::Question& uneven = *batch.add_questions();
  uneven.mutable_publish();
  uneven.add_names("w");
  batch.add_questions();
  ASSERT_OK_AND_ASSIGN(const v1::RunResponse response, Exchange(batch));
  ASSERT_EQ(response.answers_size(), 2);
  EXPECT_ERROR(DecodeError(response.answers(0).error()), Code::kInvalidArgument,
               "1 names came with 0 handles");
  EXPECT_ERROR(DecodeError(response.answers(1).error()), Code::kUnimplemented);
  EXPECT_ERROR(Fetch(2), Code::kInvalidArgument, "lists no tensor 0");
  EXPECT_ERROR(Fetch(3), Code::kInvalidArgument, "not open");
}

class FileProtocolTest : public ProtocolTest {
 protected:
  Tensor Letters(Shape shape, const std::string& text) const {
    return cluster_.session().Upload(
        Host<uint8_t>(std::move(shape), {text.begin(), text.end()}),
        cluster_.cpu(0));
  }

  // The names that the answer lists. Attach() then refers to this question.
  absl::StatusOr<std::vector<std::string>> Ask(const v1::Question& question) {
    v1::RunRequest batch = Batch({{v1::ASK, ++token_, 0}});
    *batch.add_questions() = question;
    FARHAND_ASSIGN_OR_RETURN(v1::RunResponse response, Exchange(batch));
    while (response.answers().empty()) {
      FARHAND_ASSIGN_OR_RETURN(response, run_.responses->Next());
    }
    const v1::Answer& answer = response.answers(0);
    if (answer.has_error()) return DecodeError(answer.error());
    std::vector<std::string> names;
    for (const v1::Listed& listed : answer.listed())
      names.push_back(listed.name());
    return names;
  }

  auto Open(const std::string& path, uint32_t format) {
    v1::Question question;
    question.mutable_open()->set_path(path);
    question.mutable_open()->set_format(format);
    return Ask(question);
  }

  absl::StatusOr<std::string> Attach(uint64_t index, const Entry& rows = {}) {
    Entry entry = {v1::ATTACH, ++op_, token_, index, 0};
    entry.insert(entry.end(), rows.begin(), rows.end());
    FARHAND_RETURN_IF_ERROR(Rejection(Batch({entry})));
    return Fetch(op_);
  }

  uint64_t token_ = 1000;
};

TEST_F(FileProtocolTest, RefusesRowsThatATensorLacks) {
  ASSERT_OK(cluster_.session().SaveSafetensors(
      "rows.safetensors",
      {{"a", Letters({3, 2}, "abcdef")}, {"b", Letters({}, "g")}}));
  ASSERT_OK(Open("rows.safetensors", 1));
  for (const Entry& rows : std::vector<Entry>{{0, 4, 1},
                                              {3, 1, 1},
                                              {4, 0, 1},
                                              {1, 2, 2},
                                              {0, 2, 0},
                                              {UINT64_MAX, 2, 1},
                                              {1, UINT64_MAX, 1},
                                              {1, 2, UINT64_MAX},
                                              {0, 3, 1ULL << 63}})
    EXPECT_ERROR(Attach(0, rows), Code::kInvalidArgument, "does not have");
  EXPECT_ERROR(Attach(0, {0, 1}), Code::kInvalidArgument, "4 or 7 operands");
  EXPECT_ERROR(Attach(1, {0, 1, 1}), Code::kInvalidArgument, "has no rows");
  EXPECT_EQ(Attach(0, {0, 2, 2}).value_or("failed"), "abef");
  EXPECT_EQ(Attach(0, {2, 1, UINT64_MAX}).value_or("failed"), "ef");
  EXPECT_EQ(Attach(0, {3, 0, 1}).value_or("failed"), "");

  ASSERT_OK(cluster_.session().Publish("w", Letters({2}, "ab")));
  v1::Question find;
  find.mutable_find();
  find.add_names("w");
  ASSERT_OK(Ask(find));
  EXPECT_ERROR(Attach(0, {0, 1, 1}), Code::kInvalidArgument, "only a file's");
  ExpectIntact();
}

TEST_F(FileProtocolTest, ShardsTakeTurnsAndMustNotChangeOnceListed) {
  const Session& session = cluster_.session();
  const Tensor old = Letters({3}, "old");
  ASSERT_OK(session.SaveSafetensors("1.safetensors", {{"a", old}, {"b", old}}));
  ASSERT_OK(session.SaveSafetensors("2.safetensors", {{"c", old}}));
  std::ofstream(testing::TempDir() + "index.json") << R"({"weight_map":
      {"b": "1.safetensors", "a": "1.safetensors", "c": "2.safetensors"}})";
  ASSERT_OK_AND_ASSIGN(const auto names, Open("index.json", 2));
  EXPECT_THAT(names, testing::ElementsAre("a", "c", "b"));
  ASSERT_OK(
      session.SaveSafetensors("2.safetensors", {{"c", Letters({3}, "new")}}));
  EXPECT_EQ(Attach(0).value_or("failed"), "old");
  EXPECT_ERROR(Attach(1), Code::kDataLoss, "2.safetensors", "changed");
  EXPECT_ERROR(Attach(3), Code::kInvalidArgument, "lists no tensor 3");

  ASSERT_OK(Open("index.json", 3));
  EXPECT_ERROR(Attach(0), Code::kInvalidArgument, "lists no tensor 0");
  EXPECT_ERROR(Open("index.json", 4), Code::kUnimplemented, "format");
  v1::Question save;
  save.mutable_save()->set_path("index.json");
  save.mutable_save()->set_format(2);
  EXPECT_ERROR(Ask(save), Code::kUnimplemented, "format");
}

TEST_F(ProtocolTest, ABadReceiveFailsItsOwnHandle) {
  EXPECT_ERROR(Receive({0, 99, 1}, "x"), Code::kInvalidArgument,
               "dtype number 99");
  EXPECT_ERROR(Receive({7, kUInt8, 1}, "x"), Code::kInvalidArgument,
               "no device 7");
  EXPECT_ERROR(Receive({0, kUInt8, UINT64_MAX}, "x"), Code::kInvalidArgument,
               "negative");
  EXPECT_ERROR(Receive({0, kUInt8, 1ULL << 40, 1ULL << 40}, "x"),
               Code::kInvalidArgument, "too large");
  EXPECT_ERROR(Receive({0, kUInt8, 1ULL << 40}, "x"), Code::kResourceExhausted,
               "needs 1.0 TiB");
  EXPECT_ERROR(Receive({0, kUInt8, 2}, "x"), Code::kInvalidArgument,
               "takes 2 bytes, but 1 arrived");
  EXPECT_ERROR(Receive({0, kUInt8, 70'000}, std::string(70'000, 'x')),
               Code::kInvalidArgument, "above the limit");
  Entry deep(2 + 33, 1);
  deep[0] = 0;
  EXPECT_ERROR(Receive(deep, "x"), Code::kInvalidArgument, "rank 33");
  ExpectIntact();
}

TEST_F(ProtocolTest, ABadOpFailsItsOwnHandle) {
  ASSERT_OK(Receive({0, static_cast<uint64_t>(DType::kInt8), 4}, "1234"));
  ASSERT_OK(Receive({0, kUInt8, 3}, "123"));
  EXPECT_ERROR(Op("add", {Word(1), Word(2)}), Code::kInvalidArgument, "add on",
               "expected uint8 inputs, not int8");
  EXPECT_ERROR(Op("add", {Word(1), Word(3)}), Code::kInvalidArgument,
               "do not broadcast");
  EXPECT_ERROR(Op("add", {Word(1), Word(77)}), Code::kNotFound,
               "no handle 77:0");
  EXPECT_ERROR(Op("add", {Word(1)}), Code::kInvalidArgument, "takes 2 inputs");
  EXPECT_ERROR(Op("negative", {Word(op_ + 1)}), Code::kNotFound,
               "no handle");  // Its own output.
  EXPECT_ERROR(Op("exp", {Word(1)}), Code::kInvalidArgument,
               "expected float16");
  EXPECT_ERROR(Op("reshape", {Word(1)}), Code::kInvalidArgument,
               "shape is missing");
  EXPECT_ERROR(Op("rm -rf\n", {}), Code::kUnimplemented, "\"rm -rf\\n\"",
               std::string(kRelease), "the client, Farhand \"9.9\"");
  EXPECT_ERROR(Op("negative", {Word(1)}, /*device=*/9), Code::kInvalidArgument,
               "no device 9");
  ASSERT_OK(Rejection(Batch({{v1::OP, 5, ++op_}})));
  EXPECT_ERROR(Fetch(op_), Code::kInvalidArgument, "slot 5 is not defined");
  ExpectIntact();
}

TEST_F(ProtocolTest, ASignatureCanHoldOneOfTwoInputs) {
  EXPECT_EQ(WithNumber("subtract", 1, 32).value_or(""), "SAFE");
  EXPECT_EQ(WithNumber("subtract", 0, 'a' + 'z').value_or(""), "hzuv");
  EXPECT_ERROR(WithNumber("add", 2, 1), Code::kInvalidArgument,
               "input 2 cannot be a number");
  EXPECT_ERROR(WithNumber("gather", 1, 1), Code::kInvalidArgument,
               "input 1 cannot be a number");
  EXPECT_ERROR(WithNumber("add", 1, 256), Code::kInvalidArgument,
               "256 does not fit uint8");
  EXPECT_ERROR(WithNumber("add", 0, 1, v1::WRITE), Code::kInvalidArgument,
               "a number cannot be written to");
}

TEST_F(ProtocolTest, OtherBadEntriesAreRejectedAndSkipped) {
  EXPECT_ERROR(Rejection(Batch({{v1::RECEIVE, 1, kClientSlot, 0, kUInt8}})),
               Code::kAlreadyExists, "op id 1 is a duplicate");
  EXPECT_ERROR(Rejection(Batch({{v1::OP, 0, UINT64_MAX}})),
               Code::kInvalidArgument, "too large");
  EXPECT_ERROR(Rejection(Batch({{v1::RELEASE, Word(9)}})), Code::kNotFound,
               "9:0");
  EXPECT_ERROR(Rejection(Batch({{200, 1, 2}})), Code::kInvalidArgument,
               "unknown entry kind 200");
  EXPECT_ERROR(Rejection(Batch({{v1::PROFILE, 1, 77}})), Code::kInvalidArgument,
               "unknown profile step 77");
  EXPECT_ERROR(Rejection(Batch({{v1::SEND, Word(1)}})), Code::kInvalidArgument,
               "SEND takes at least 3");
  EXPECT_ERROR(Rejection(Batch({{v1::SEND, Word(1), 4, 4}})),
               Code::kInvalidArgument, "peer slot 4");
  EXPECT_ERROR(Rejection(Batch({{v1::DEFINE, 0, 0}})), Code::kInvalidArgument,
               "no signature 0");
  v1::RunRequest far_slot = Batch({{v1::DEFINE, UINT64_MAX, 0}});
  far_slot.add_signatures();
  EXPECT_ERROR(Rejection(far_slot), Code::kInvalidArgument, "above the limit");
  v1::RunRequest truncated = Batch({{v1::RELEASE, Word(1)}});
  truncated.mutable_entries()->RemoveLast();
  EXPECT_ERROR(Rejection(truncated), Code::kInvalidArgument,
               "claims 1 operands");
  EXPECT_ERROR(Fetch(9), Code::kNotFound, "9:0");
  ExpectIntact();
}

TEST_F(ProtocolTest, PyTorchEntriesAreCheckedAndRefusedWithoutTheFlag) {
  EXPECT_ERROR(Rejection(Batch({{v1::TORCH, 1, 0, 0}})), Code::kInvalidArgument,
               "claims 1 bytes");
  EXPECT_OK(Rejection(Batch({{v1::TORCH_STORAGE, ++op_, 99, 8}})));
  EXPECT_ERROR(Fetch(op_), Code::kInvalidArgument, "no device 99");
  EXPECT_OK(Rejection(Batch({{v1::TORCH_STORAGE, ++op_, 0, 8}})));
  EXPECT_ERROR(Fetch(op_), Code::kInvalidArgument, "a PyTorch storage");
  EXPECT_OK(Rejection(Batch({{v1::TORCH_EXPORT, 0, ++op_, 77}})));
  EXPECT_ERROR(Fetch(op_), Code::kInvalidArgument, "77");
  EXPECT_OK(Rejection(Batch({{v1::TORCH_IMPORT, 0, Word(99)},
                             {v1::TORCH_EXPORT, 0, ++op_, kUInt8}})));
  EXPECT_ERROR(Fetch(op_), Code::kFailedPrecondition, "--torch");
  ExpectIntact();
}

TEST_F(ProtocolTest, SurvivesRandomEntries) {
  std::mt19937 random(1);
  const std::vector<std::string> ops = {"add",    "sum",        "concat",
                                        "matmul", "contiguous", "where",
                                        "gather", "argmax"};
  for (int round = 0; round < 300; ++round) {
    const auto recent = [&] {
      return op_ + 1 - random() % std::min<uint64_t>(op_, 6);
    };
    std::vector<Entry> entries = {{v1::DEFINE, random() % 4, 0},
                                  {v1::RECEIVE, ++op_, 0, 0, random() % 17}};
    for (uint64_t rank = random() % 3; rank > 0; --rank)
      entries.back().push_back(random() % 3);
    const v1::Delivery delivery =
        DeliveryOf(op_, std::string(random() % 3 * 4, '\1'));
    entries.push_back({v1::OP, random() % 4, ++op_});
    for (uint64_t inputs = random() % 4; inputs > 0; --inputs)
      entries.back().push_back(Word(recent()));
    entries.push_back({v1::RELEASE + random() % 4, Word(recent()), random() % 3,
                       random() % 3});
    v1::RunRequest batch = Batch(entries);
    batch.add_signatures()->set_op(ops[random() % ops.size()]);
    *batch.add_deliveries() = delivery;
    ASSERT_OK(Exchange(batch));
  }
  ExpectIntact();
}

TEST_F(ProtocolTest, AWriteIsCheckedAndCanBeTakenUpWhereItStopped) {
  const uint64_t receive = Expect(4);
  const auto first = Offer(receive);
  EXPECT_EQ(first.responses->Next()->offset(), 0U);
  first.requests->Send(ChunkOf(0, "ab"));
  first.requests->Send(ChunkOf(2, "cd"));
  EXPECT_OK(first.responses->End());
  EXPECT_ERROR(Offer(receive).responses->End(), Code::kAlreadyExists,
               "is over");
  EXPECT_EQ(Read(session_, receive, 1).value_or(""), "bcd");

  const auto stalled = Offer(Expect(4));
  ASSERT_OK(stalled.responses->Next());
  stalled.requests->Send(ChunkOf(0, "ab"));
  // The chunk may or may not get there before the second offer.
  const auto second = Offer(op_);
  const uint64_t offset = second.responses->Next()->offset();
  second.requests->Send(ChunkOf(offset, std::string("abcd").substr(offset)));
  EXPECT_ERROR(stalled.responses->End(), Code::kAborted, "took over");
  EXPECT_EQ(Fetch(op_).value_or(""), "abcd");

  for (const auto& [chunk, cause] :
       {std::pair(ChunkOf(1, "a"), "offset 1 where 0"),
        std::pair(ChunkOf(0, "abcde"), "runs past")}) {
    const auto bad = Offer(Expect(4));
    ASSERT_OK(bad.responses->Next());
    bad.requests->Send(chunk);
    EXPECT_ERROR(bad.responses->End(), Code::kInvalidArgument, cause);
    EXPECT_ERROR(Fetch(op_), Code::kInvalidArgument, cause);
  }
  ExpectIntact();
}

TEST_F(ProtocolTest, StripesMayComeInAnyOrderAndBeforeTheirReceive) {
  const auto last = Offer(op_ + 1, 1, 2);
  const auto first = Offer(op_ + 1, 0, 2);
  const uint64_t receive = Expect(kMiB + 2);
  EXPECT_EQ(last.responses->Next()->offset(), uint64_t{kMiB});
  last.requests->Send(ChunkOf(kMiB, "yz"));
  EXPECT_EQ(first.responses->Next()->offset(), 0U);
  first.requests->Send(ChunkOf(0, std::string(kMiB, 'x')));
  EXPECT_OK(first.responses->End());
  EXPECT_OK(last.responses->End());
  EXPECT_EQ(Read(session_, receive, kMiB - 2, kMiB + 1).value_or(""), "xxy");
  EXPECT_ERROR(Read(session_, receive, 2, 1), Code::kInvalidArgument,
               "past the end");
}

TEST_F(ProtocolTest, StripesAreCheckedAndAnotherCutStartsAgain) {
  const uint64_t receive = Expect(kMiB + 2);
  for (const auto& [stripe, stripes] :
       {std::pair(1U, 0U), std::pair(2U, 2U), std::pair(0U, 17U)}) {
    EXPECT_ERROR(Offer(receive, stripe, stripes).responses->End(),
                 Code::kInvalidArgument, "there is no stripe");
  }
  const auto whole = Offer(receive);
  ASSERT_OK(whole.responses->Next());
  whole.requests->Send(ChunkOf(0, "ab"));
  const auto half = Offer(receive, 0, 2);
  EXPECT_EQ(half.responses->Next()->offset(), 0U);
  EXPECT_ERROR(whole.responses->End(), Code::kAborted, "took over");
  half.requests->Send(ChunkOf(0, std::string(kMiB + 1, 'x')));
  EXPECT_ERROR(half.responses->End(), Code::kInvalidArgument,
               "runs past its stripe");
}

TEST_F(ProtocolTest, EagerChunksWaitForTheGrant) {
  const auto eager = EagerOffer(op_ + 1);
  eager.requests->Send(ChunkOf(0, "ab"));
  eager.requests->Send(ChunkOf(2, "c"));
  // This call shares the connection, so the chunks are there when it has ended.
  EXPECT_ERROR(Offer(1).responses->End(), Code::kAlreadyExists, "is over");
  const uint64_t receive = Expect(3);
  EXPECT_OK(eager.responses->End());
  EXPECT_EQ(Fetch(receive).value_or(""), "abc");
}

TEST_F(ProtocolTest, AnEagerWriteCannotGoOnFromAnEarlierOne) {
  const uint64_t receive = Expect(3);
  const auto first = EagerOffer(receive);
  first.requests->Send(ChunkOf(0, "ab"));
  ASSERT_OK(first.responses->Next());  // The grant.
  ASSERT_OK(first.responses->Next());  // The chunk is confirmed.
  const auto stale = EagerOffer(receive);
  stale.requests->Send(ChunkOf(0, "xy"));
  EXPECT_ERROR(stale.responses->End(), Code::kAborted, "took over");

  const auto patient = Offer(receive);
  EXPECT_EQ(patient.responses->Next()->offset(), 2U);
  patient.requests->Send(ChunkOf(2, "c"));
  EXPECT_EQ(Fetch(receive).value_or(""), "abc");
}

TEST_F(ProtocolTest, AnEagerWriteEndsIfItsReceiveNeverComes) {
  const auto eager = EagerOffer(op_ + 1);
  for (int i = 0; i < 4; ++i)
    eager.requests->Send(ChunkOf(i * kMiB, std::string(kMiB, 'x')));
  ++op_;
  Expect(1);
  EXPECT_ERROR(eager.responses->End(), Code::kAlreadyExists, "is over");
  ExpectIntact();
}

TEST_F(ProtocolTest, EarlyPushesAreParkedWithinABudgetAndStaleOnesDropped) {
  ASSERT_OK(Push(session_, {DeliveryOf(1, "evil"), DeliveryOf(2, "one"),
                            DeliveryOf(2, "two")}));
  EXPECT_EQ(Fetch(Expect(3)).value_or(""), "one");
  const auto early = Offer(op_ + 1);
  Expect(1);
  EXPECT_OK(early.responses->Next());

  std::vector<v1::Delivery> flood;
  for (int i = 0; i <= kWindow.ops; ++i)
    flood.push_back(DeliveryOf(100 + i, ""));
  EXPECT_ERROR(Push(session_, flood), Code::kResourceExhausted,
               "ahead of their receives");
  ExpectIntact();
}

TEST_F(ProtocolTest, APacedReadWaitsForConfirmations) {
  constexpr uint64_t kChunks = 16;
  const uint64_t receive = Expect(kChunks * kMiB);
  const auto write = Offer(receive);
  ASSERT_OK(write.responses->Next());
  for (uint64_t i = 0; i < kChunks; ++i)
    write.requests->Send(ChunkOf(i * kMiB, std::string(kMiB, 'x')));
  ASSERT_OK(write.responses->End());
  v1::ReadRequest request;
  *request.mutable_source() = session_;
  request.mutable_tensor()->set_incarnation(session_.incarnation());
  request.mutable_tensor()->set_handle(Word(receive));
  request.set_stripes(1);

  const RawCall silent(*worker_, &WorkerInterface::Read, request);
  ASSERT_OK(silent.responses->Next());
  ASSERT_OK(silent.responses->Next());
  const RawCall confirming(*worker_, &WorkerInterface::Read, request);
  for (uint64_t i = 0; i < kChunks; ++i) {
    ASSERT_OK_AND_ASSIGN(const auto response, confirming.responses->Next());
    EXPECT_EQ(response.chunk().offset(), i * kMiB);
    confirming.requests->Send({});
  }
  EXPECT_OK(confirming.responses->End());
  silent.requests->Close(absl::CancelledError("enough"));
  EXPECT_ERROR(silent.responses->Next(), Code::kCancelled, "enough");
}

TEST_F(ProtocolTest, SideCallsNeedTheRightSessionAndAReadyTensor) {
  v1::SessionRef guessed = session_;
  guessed.mutable_session()->back() ^= 1;
  v1::SessionRef old_run = session_;
  old_run.set_incarnation(session_.incarnation() + 1);
  EXPECT_ERROR(Read(guessed, 1, 0), Code::kUnavailable, "no such session");
  EXPECT_ERROR(Push(guessed, {}), Code::kUnavailable, "no such session");
  EXPECT_ERROR(Push(old_run, {}), Code::kUnavailable, "restarted");
  EXPECT_ERROR(Read(session_, 1, 5), Code::kInvalidArgument, "offset 5");
  EXPECT_ERROR(Read(session_, 9, 0), Code::kNotFound, "9:0");
  EXPECT_ERROR(Read(session_, Expect(1), 0), Code::kFailedPrecondition,
               "not ready");
  ExpectIntact();
}

TEST_F(ProtocolTest, AVersionMismatchNamesBothSides) {
  EXPECT_ERROR(
      RawCall(*worker_, &WorkerInterface::Run, Hello(99)).responses->End(),
      Code::kFailedPrecondition, "\"9.9\"", "99 to 99", "speaks 1 to 5");
}

TEST_F(ProtocolTest, AResumeRepeatsRepliesAndFencesTheOldStream) {
  ExpectIntact();
  v1::RunRequest resume = Hello();
  *resume.mutable_hello()->mutable_resume() = session_;
  resume.mutable_hello()->set_epoch(5);
  const RawCall second(*worker_, &WorkerInterface::Run, resume);
  const absl::StatusOr<v1::RunResponse> welcome = second.responses->Next();
  EXPECT_EQ(welcome->received_up_to(), sequence_);
  EXPECT_THAT(welcome->welcome().worker().ops(), testing::IsEmpty());
  EXPECT_EQ(second.responses->Next()->answers(0).data(), "safe");
  EXPECT_ERROR(run_.responses->End(), Code::kAborted, "took over");

  const auto try_again = [&] {
    return RawCall(*worker_, &WorkerInterface::Run, resume).responses->End();
  };
  EXPECT_ERROR(try_again(), Code::kAborted, "took over");
  resume.mutable_hello()->mutable_resume()->mutable_session()->back() ^= 1;
  EXPECT_ERROR(try_again(), Code::kAborted, "lease expired");
  resume.mutable_hello()->mutable_resume()->set_incarnation(1);
  EXPECT_ERROR(try_again(), Code::kAborted, "restarted");
  EXPECT_EQ(Read(session_, 1, 0).value_or(""), "safe");
}

TEST_F(ProtocolTest, AnotherSessionsHandlesAreOutOfReach) {
  const uint64_t receive = Expect(4);
  const RawCall other(*worker_, &WorkerInterface::Run, Hello());
  const v1::SessionRef its = other.responses->Next()->welcome().session();
  EXPECT_EQ(its.session().size(), 16U);
  EXPECT_NE(its.session(), session_.session());

  v1::RunRequest batch =
      Batch({{v1::FETCH, Word(1), 1}, {v1::RELEASE, Word(1)}});
  *batch.add_deliveries() = DeliveryOf(receive, "evil");
  batch.set_sequence(1);
  other.requests->Send(batch);
  ASSERT_OK_AND_ASSIGN(const auto reply, other.responses->Next());
  EXPECT_ERROR(DecodeError(reply.answers(0).error()), Code::kNotFound);
  EXPECT_ERROR(DecodeError(reply.rejections(0)), Code::kNotFound);
  EXPECT_ERROR(Read(its, 1, 0), Code::kNotFound);
  ASSERT_OK(Push(its, {DeliveryOf(receive, "evil")}));
  ASSERT_OK(Push(session_, {DeliveryOf(receive, "good")}));
  EXPECT_EQ(Fetch(receive).value_or(""), "good");
  ExpectIntact();
}

TEST_F(ProtocolTest, LongNamesAndMessagesAreRefused) {
  v1::RunRequest hello = Hello();
  hello.mutable_hello()->set_client(std::string(kMaxNameBytes + 1, 'x'));
  EXPECT_ERROR(RawCall(*worker_, &WorkerInterface::Run, hello).responses->End(),
               Code::kInvalidArgument, "over 300 bytes");
  v1::RunRequest named;
  named.add_peers()->set_task_name(std::string(kMaxNameBytes + 1, 'x'));
  EXPECT_ERROR(Rejection(named), Code::kInvalidArgument, "over 300 bytes");
  EXPECT_ERROR(
      Push(session_, {DeliveryOf(9, std::string(kMaxMessageBytes, 'x'))}),
      Code::kResourceExhausted, "larger than max");
  ExpectIntact();
}

TEST_F(ProtocolTest, AHeartbeatIsAnsweredAndAGapEndsTheSession) {
  run_.requests->Send({});
  EXPECT_EQ(run_.responses->Next()->received_up_to(), sequence_);
  ++sequence_;
  EXPECT_ERROR(Exchange({}), Code::kInvalidArgument,
               "batch 3 came after batch 1");
  EXPECT_EQ(cluster_.stats(0).handles, 1);
}

TEST_F(ProtocolTest, OverrunningTheWindowEndsTheSession) {
  std::vector<Entry> entries;
  for (int i = 0; i <= kWindow.ops; ++i)
    entries.push_back({v1::RECEIVE, ++op_, kClientSlot, 0, kUInt8});
  EXPECT_ERROR(Exchange(Batch(entries)), Code::kResourceExhausted,
               "overran its window");
  EXPECT_EQ(cluster_.stats(0).bytes_in_use, 4);
}

TEST_F(ProtocolTest, OverrunningTheHandleLimitEndsTheSession) {
  std::vector<Entry> entries(20'000);
  for (Entry& entry : entries) entry = {v1::OP, 0, ++op_};
  EXPECT_ERROR(Exchange(Batch(entries)), Code::kResourceExhausted,
               "limit of 20000 handles");
}

TEST_F(ProtocolTest, AnswersThatNobodyReadsEndTheSession) {
  ASSERT_OK(
      Receive({0, kUInt8, kMaxInlineBytes}, std::string(kMaxInlineBytes, 'x')));
  // Holding the queue's thread stands for a client that has stopped reading.
  std::binary_semaphore resume(0);
  env_.queues()[0]->RunAt(absl::Now(), [&](bool) {
    v1::RunRequest flood =
        Batch(std::vector<Entry>(4000, {v1::FETCH, Word(op_), 0}));
    flood.set_sequence(++sequence_);
    run_.requests->Send(flood);
    resume.acquire();
  });
  EXPECT_TRUE(Eventually([&] {
    return cluster_.stats(0).bytes_to_clients > 4000 * kMaxInlineBytes;
  }));
  resume.release();
  EXPECT_ERROR(run_.responses->End(), Code::kResourceExhausted, "left unread");
}

TEST_F(ProtocolTest, BytesThatAreNoMessageGetAnError) {
  for (const std::string method : {"Run", "Push", "Write", "Read"}) {
    EXPECT_ERROR(PlainCall(cluster_.address(0), "/farhand.v1.Worker/" + method,
                           "\xff\xff\xff")
                     .Next(),
                 Code::kInvalidArgument,
                 "a malformed farhand.v1." + method + "Request arrived");
  }
  ExpectIntact();
}

}  // namespace
}  // namespace farhand::internal
