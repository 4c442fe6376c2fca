#include "worker/questions/file_tasks.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/allocation.h"
#include "base/errors.h"
#include "base/status_macros.h"
#include "ops/signature_codec.h"
#include "tensor/shard_index.h"
#include "tensor/view.h"
#include "worker/store/checkpoint.h"
#include "worker/transfer/payload.h"
#include "worker_cache/bulk/chunks.h"

namespace farhand::internal {
namespace {

// Tensors are read and written in pieces of this size, and a task checks for
// cancellation between pieces. For a tensor on a GPU, one piece is also all the
// host memory that the task takes.
constexpr int64_t kPieceBytes = 4 << 20;

absl::Status BlameFile(const SessionContext& session, std::string_view path,
                       const absl::Status& status) {
  return WithContext(absl::StrCat(session.hello.task_name(), " (",
                                  session.hello.address(), ")"),
                     InFile(path, status));
}

// `last` is the last of the formats that the question takes.
absl::Status CheckAllowed(const SessionContext& session,
                          const v1::Question::File& file, FileFormat last) {
  absl::Status status;
  if (session.worker.data == nullptr)
    status = absl::FailedPreconditionError(
        "the worker reads and writes no files, as it has no --data_dir");
  if (file.format() > static_cast<uint32_t>(last))
    status = absl::UnimplementedError("the worker does not know its format");
  return BlameFile(session, file.path(), status);
}

// Runs `work` on the data folder's threads, and then `then` on the session's
// strand.
void OffStrand(SessionContext& session, absl::AnyInvocable<absl::Status()> work,
               StatusCallback then) {
  session.worker.data->threads().Schedule([enter = session.enter,
                                           work = std::move(work),
                                           then = std::move(then)]() mutable {
    enter([status = CatchRefusal([&] { return work(); }),
           then = std::move(then)]() mutable {
      std::move(then)(std::move(status));
    });
  });
}

absl::Status ForEachPiece(const BufferSlice& whole,
                          const std::atomic<bool>& cancelled,
                          absl::FunctionRef<absl::Status(BufferSlice)> visit) {
  for (int64_t done = 0; done < whole.size && !cancelled; done += kPieceBytes)
    FARHAND_RETURN_IF_ERROR(visit({whole.buffer, whole.offset + done,
                                   std::min(kPieceBytes, whole.size - done)}));
  return cancelled ? absl::CancelledError("cancelled") : absl::OkStatus();
}

// Starts a copy to or from a GPU, and blocks until it is over.
absl::Status AwaitCopy(
    const SessionContext& session, uint32_t gpu,
    absl::FunctionRef<void(Copier&, std::shared_ptr<Stream>, Copier::Done)>
        start) {
  FARHAND_ASSIGN_OR_RETURN(const DeviceResources* const resources,
                           session.devices.ResourcesOf(gpu));
  const auto copied = std::make_shared<Completion>();
  start(*session.devices[gpu].copier, resources->stream(),
        [copied](absl::Status status) { copied->Finish(std::move(status)); });
  return copied->Wait();
}

class OpenTask final : public QuestionTask {
 public:
  OpenTask(SessionContext& session, std::shared_ptr<OpenQuestion> question)
      : QuestionTask(session, std::move(question), {}) {}

 private:
  const v1::Question::File& file() const { return question().text.open(); }
  std::string Name() const override {
    return "the opening of " + Quote(file().path());
  }

  void Start() override {
    OffStrand(
        session(),
        [this] { return BlameFile(session(), file().path(), Open()); },
        [this](const absl::Status& status) {
          question().stored = std::move(opened_);
          status.ok() ? Answer(std::move(listing_)) : Answer(status);
        });
  }

  absl::Status Open() {
    FARHAND_ASSIGN_OR_RETURN(const FilePlace place,
                             session().worker.data->Locate(file().path()));
    const auto format = static_cast<FileFormat>(file().format());
    if (format == FileFormat::kIndexAlone) return ListKeys(place);
    if (format == FileFormat::kCheckpoint) return OpenCheckpoint(place);
    FARHAND_ASSIGN_OR_RETURN(TensorFile opened,
                             TensorFile::Open(place, format));
    return ListTensors(std::make_unique<SingleFile>(std::move(opened)));
  }

  static absl::StatusOr<std::vector<IndexedShard>> ReadIndex(
      const FilePlace& place) {
    FARHAND_ASSIGN_OR_RETURN(const InputFile index, InputFile::Open(place));
    FARHAND_ASSIGN_OR_RETURN(std::vector<IndexedShard> shards,
                             ReadShardIndex(index));
    for (const IndexedShard& shard : shards) {
      for (const std::string& key : shard.keys)
        FARHAND_RETURN_IF_ERROR(CheckTensorName(key));
    }
    return shards;
  }

  absl::Status ListKeys(const FilePlace& place) {
    FARHAND_ASSIGN_OR_RETURN(const std::vector<IndexedShard> shards,
                             ReadIndex(place));
    for (const IndexedShard& shard : shards) {
      for (const std::string& key : shard.keys)
        listing_.emplace_back().set_name(key);
    }
    return absl::OkStatus();
  }

  absl::Status OpenCheckpoint(const FilePlace& place) {
    FARHAND_ASSIGN_OR_RETURN(std::vector<IndexedShard> shards,
                             ReadIndex(place));
    if (const auto& names = question().text.names(); !names.empty()) {
      const absl::flat_hash_set<std::string_view> wanted(names.begin(),
                                                         names.end());
      for (IndexedShard& shard : shards)
        std::erase_if(shard.keys, [&](const std::string& key) {
          return !wanted.contains(key);
        });
      std::erase_if(
          shards, [](const IndexedShard& shard) { return shard.keys.empty(); });
    }
    FARHAND_ASSIGN_OR_RETURN(
        std::unique_ptr<Checkpoint> opened,
        Checkpoint::Open(*session().worker.data, file().path(), shards,
                         cancelled()));
    return ListTensors(std::move(opened));
  }

  absl::Status ListTensors(std::unique_ptr<TensorSource> opened) {
    for (const StoredTensor& tensor : opened->tensors()) {
      FARHAND_RETURN_IF_ERROR(CheckTensorName(tensor.name));
      v1::Listed& listed = listing_.emplace_back();
      EncodeSpec(tensor.spec, listed);
      listed.set_name(tensor.name);
      listed.set_strided(tensor.fortran_order);
      if (!tensor.supported.ok())
        EncodeError(tensor.supported, listed.mutable_error());
    }
    opened_ = std::move(opened);
    return absl::OkStatus();
  }

  std::shared_ptr<const TensorSource> opened_;
  Listing listing_;
};

class StatTask final : public QuestionTask {
 public:
  StatTask(SessionContext& session, std::shared_ptr<OpenQuestion> question)
      : QuestionTask(session, std::move(question), {}) {}

 private:
  const std::string& path() const { return question().text.stat().path(); }
  std::string Name() const override { return "a look at " + Quote(path()); }

  void Start() override {
    OffStrand(
        session(), [this] { return BlameFile(session(), path(), Stat()); },
        [this](const absl::Status& status) {
          status.ok() ? Answer(std::move(listing_)) : Answer(status);
        });
  }

  absl::Status Stat() {
    FARHAND_ASSIGN_OR_RETURN(const FilePlace place,
                             session().worker.data->Locate(path()));
    if (const uint64_t changed = place.ChangeTime(); changed != 0)
      listing_.emplace_back().set_stamp(changed);
    return absl::OkStatus();
  }

  Listing listing_;
};

class LoadTask final : public Task {
 public:
  LoadTask(SessionContext& session, const OpenQuestion& opened, size_t index,
           StoredRows rows, HandlePtr output, MemoryPool& memory)
      : Task(Credit::ForOp(0), {.memory = &memory}),
        session_(session),
        path_(opened.text.open().path()),
        source_(opened.stored),
        index_(index),
        rows_(std::move(rows)),
        output_(std::move(output)),
        probe_(session.recording) {}

 private:
  int64_t BytesNeeded() const override { return rows_.spec().bytes(); }
  std::string Name() const override {
    return absl::StrCat(output_->id(), " (from ", Quote(path_), ")");
  }

  void Start() override {
    if (!InheritedError().ok()) return Conclude(InheritedError());
    OffStrand(
        session_, [this] { return Read(); },
        [this](const absl::Status& status) { Conclude(status); });
  }

  absl::Status Read() {
    probe_.Begin();
    FARHAND_RETURN_IF_ERROR(reservation().status());
    FARHAND_ASSIGN_OR_RETURN(buffer_, reservation()->Allocate(BytesNeeded()));
    return source_->WithFileOf(
        index_, [this](const InputFile& file) { return Fill(file); });
  }

  absl::Status Fill(const InputFile& file) {
    const uint32_t device = output_->place()->device;
    std::vector<std::byte> staged;
    return ForEachPiece(
        {buffer_, 0, BytesNeeded()}, cancelled(),
        [&](const BufferSlice& piece) {
          if (device == kCpuDevice)
            return rows_.Read(file, piece.offset,
                              absl::MakeSpan(piece.data(), piece.size));
          staged.resize(piece.size);
          FARHAND_RETURN_IF_ERROR(
              rows_.Read(file, piece.offset, absl::MakeSpan(staged)));
          return AwaitCopy(
              session_, device,
              [&](Copier& copier, auto stream, Copier::Done done) {
                copier.FromHost(std::move(stream),
                                BorrowBytes(staged.data(), piece.size, nullptr),
                                piece, std::move(done));
              });
        });
  }

  void Conclude(const absl::Status& status) {
    probe_.Record({.kind = v1::Trace::LOAD,
                   .name = path_,
                   .device = output_->place()->device,
                   .id = output_->id().op(),
                   .bytes = BytesNeeded(),
                   .failed = !status.ok()});
    // A file in Fortran order is read as it is, and only its strides differ.
    const Shape& shape = rows_.spec().shape;
    const View view = rows_.fortran_order() ? View::ColumnMajor(shape)
                                            : View::RowMajor(shape);
    status.ok() ? output_->SetValue({rows_.spec(), view.layout(), buffer_})
                : output_->Fail(BlameFile(session_, path_, status));
    Finish();
  }

  SessionContext& session_;
  const std::string path_;
  const std::shared_ptr<const TensorSource> source_;
  const size_t index_;  // Of the tensor in `source_`.
  const StoredRows rows_;
  const HandlePtr output_;
  BufferPtr buffer_;
  Probe probe_;
};

class SaveTask final : public QuestionTask {
 public:
  SaveTask(SessionContext& session, std::shared_ptr<OpenQuestion> question,
           Inputs tensors)
      : QuestionTask(session, std::move(question), std::move(tensors)),
        probe_(session.recording) {}

 private:
  const v1::Question::File& file() const { return question().text.save(); }
  std::string Name() const override {
    return "the saving of " + Quote(file().path());
  }

  void Start() override {
    WhenFilled(session(), inputs(), [this](absl::Status filled) {
      filled.Update(InheritedError());
      if (!filled.ok()) return Answer(filled);
      probe_.Begin();
      OffStrand(
          session(),
          [this] { return BlameFile(session(), file().path(), Write()); },
          [this](const absl::Status& status) {
            Record(status);
            status.ok() ? Answer(Listing()) : Answer(status);
          });
    });
  }

  void Record(const absl::Status& status) {
    int64_t bytes = 0;
    for (const HandlePtr& input : inputs()) bytes += input->spec().bytes();
    probe_.Record({.kind = v1::Trace::SAVE,
                   .name = file().path(),
                   .bytes = bytes,
                   .failed = !status.ok()});
  }

  absl::Status Write() const {
    std::vector<StoredTensor> stored;
    absl::flat_hash_map<std::string_view, const TensorHandle*> by_name;
    for (int i = 0; i < std::ssize(inputs()); ++i) {
      stored.push_back({question().text.names(i), inputs()[i]->spec()});
      by_name.emplace(question().text.names(i), inputs()[i].get());
    }
    FARHAND_ASSIGN_OR_RETURN(FilePlace place,
                             session().worker.data->Locate(file().path()));
    FARHAND_ASSIGN_OR_RETURN(
        OutputFile output,
        StartTensorFile(std::move(place),
                        static_cast<FileFormat>(file().format()), stored));
    for (const StoredTensor& tensor : stored)
      FARHAND_RETURN_IF_ERROR(Append(*by_name.at(tensor.name), output));
    return session().worker.data->Commit(
        output, {question().text.begun(), file().stamp()}, cancelled());
  }

  absl::Status Append(const TensorHandle& tensor, OutputFile& output) const {
    FARHAND_ASSIGN_OR_RETURN(const BufferSlice bytes, RowMajorBytes(tensor));
    const uint32_t device = tensor.place()->device;
    std::vector<std::byte> staged;
    return ForEachPiece(bytes, cancelled(), [&](const BufferSlice& piece) {
      if (device == kCpuDevice) return output.Append(piece.data(), piece.size);
      staged.resize(piece.size);
      FARHAND_RETURN_IF_ERROR(
          AwaitCopy(session(), device,
                    [&](Copier& copier, auto stream, Copier::Done done) {
                      copier.ToHost(std::move(stream), piece, staged.data(),
                                    std::move(done));
                    }));
      return output.Append(staged.data(), staged.size());
    });
  }

  Probe probe_;
};

}  // namespace

absl::Status SubmitOpen(SessionContext& session,
                        std::shared_ptr<OpenQuestion> question) {
  FARHAND_RETURN_IF_ERROR(
      CheckAllowed(session, question->text.open(), FileFormat::kIndexAlone));
  session.executor.Submit(
      std::make_unique<OpenTask>(session, std::move(question)));
  return absl::OkStatus();
}

absl::Status SubmitStat(SessionContext& session,
                        std::shared_ptr<OpenQuestion> question) {
  FARHAND_RETURN_IF_ERROR(
      CheckAllowed(session, question->text.stat(), FileFormat::kSafetensors));
  session.executor.Submit(
      std::make_unique<StatTask>(session, std::move(question)));
  return absl::OkStatus();
}

absl::Status SubmitSave(SessionContext& session,
                        std::shared_ptr<OpenQuestion> question,
                        Task::Inputs tensors) {
  FARHAND_RETURN_IF_ERROR(
      CheckAllowed(session, question->text.save(), FileFormat::kSafetensors));
  session.executor.Submit(std::make_unique<SaveTask>(
      session, std::move(question), std::move(tensors)));
  return absl::OkStatus();
}

absl::Status SubmitLoad(SessionContext& session, uint64_t op_id,
                        const OpenQuestion& opened, size_t index,
                        uint32_t device, std::optional<RowChoice> rows) {
  const StoredTensor& stored = opened.stored->tensors()[index];
  FARHAND_RETURN_IF_ERROR(stored.supported);
  FARHAND_ASSIGN_OR_RETURN(StoredRows chosen,
                           rows.has_value() ? StoredRows::Choose(stored, *rows)
                                            : StoredRows(stored));
  FARHAND_ASSIGN_OR_RETURN(const DeviceResources* const resources,
                           session.devices.ResourcesOf(device));
  const auto output = std::make_shared<TensorHandle>(
      HandleId(op_id), chosen.spec(), session.devices[device].place);
  FARHAND_RETURN_IF_ERROR(session.handles.table().Add(output));
  session.executor.Submit(
      std::make_unique<LoadTask>(session, opened, index, std::move(chosen),
                                 output, resources->memory()),
      {output});
  return absl::OkStatus();
}

}  // namespace farhand::internal
