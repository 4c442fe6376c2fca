// Every op against NumPy, through the client and an embedded worker.

#include <cmath>
#include <complex>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "ops/registry.h"
#include "tensor/dtype_kind.h"
#include "tests/support/programs.h"
#include "tests/support/tensors.h"
#include "tools/embedded.h"

namespace farhand::internal {
namespace {

std::vector<std::string> SplitList(const std::string& text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

// See numpy_cases.py.
Attrs::mapped_type ParseConstant(const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, ':');
  const auto& [kind, value] = parts;
  if (kind == "bool") return value == "True";
  if (kind == "int") return std::stoll(value);
  if (kind == "float") return std::stod(value);
  if (kind == "dtype") return *std::ranges::find(kAllDTypes, value, DTypeName);
  Shape integers;
  for (const std::string& integer : SplitList(value, ';'))
    integers.push_back(std::stoll(integer));
  return integers;
}

HostTensor ParseFile(const std::string& text) {
  return ReadNpy(text.substr(text.find(':') + 1)).value();
}

enum class Arrangement : uint8_t {
  kRowMajor,
  kColumnMajor,
  kBackwardsWithGaps
};

// The same values, laid out otherwise.
Tensor Rearranged(const Tensor& x, Arrangement arrangement) {
  if (arrangement == Arrangement::kRowMajor || x.shape().empty()) return x;
  if (arrangement == Arrangement::kColumnMajor)
    return Transpose(Cast(Transpose(x), x.dtype()));
  const std::vector<Range> backwards(x.shape().size(), {.step = -1});
  Shape padded = x.shape();
  padded.push_back(1);
  const Tensor column = Reshape(Slice(x, backwards), padded);
  padded.pop_back();
  padded.back() *= 2;
  std::vector<Range> every_other = backwards;
  every_other.back().step = -2;
  return Slice(Reshape(Concat({column, column}, -1), padded), every_other);
}

// A few units in the last place.
double Tolerance(DType dtype) {
  return PartWidth(dtype) == 2 ? 2e-3 : PartWidth(dtype) == 4 ? 1e-6 : 2e-15;
}

testing::AssertionResult Agrees(const Session& session, const Tensor& actual,
                                const HostTensor& expected) {
  const absl::StatusOr<HostTensor> fetched = actual.Fetch(kPatience);
  testing::AssertionResult same = Same(fetched, expected);
  if (same || !fetched.ok() || !IsInexact(expected.dtype()) ||
      actual.dtype() != expected.dtype() ||
      actual.shape() != expected.shape()) {
    return same;
  }
  using Wide = std::complex<double>;
  const std::vector<Wide> got = Values<Wide>(Cast(actual, DType::kComplex128));
  const std::vector<Wide> wanted = Values<Wide>(
      Cast(session.Upload(expected, actual.device()), DType::kComplex128));
  for (size_t i = 0; i < got.size(); ++i) {
    const bool both_nan =
        std::isnan(std::abs(got[i])) && std::isnan(std::abs(wanted[i]));
    if (got[i] == wanted[i] || both_nan ||
        std::abs(got[i] - wanted[i]) / std::abs(wanted[i]) <=
            Tolerance(expected.dtype()))
      continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << got[i] << ", not " << wanted[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Passes(const Session& session,
                                const std::vector<std::string>& fields,
                                Arrangement arrangement) {
  Attrs attrs;
  for (const std::string& attr : SplitList(fields[1], ',')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(attr, '=');
    attrs.emplace(parts.first, ParseConstant(parts.second));
  }
  std::deque<Tensor> tensors;
  std::vector<Operand> inputs;
  for (const std::string& input : SplitList(fields[2], ',')) {
    if (input.starts_with("file:")) {
      inputs.emplace_back(tensors.emplace_back(
          Rearranged(session.Upload(ParseFile(input), session.devices()[0]),
                     arrangement)));
    } else {
      inputs.emplace_back(std::get<Scalar>(ParseConstant(input)));
    }
  }
  const absl::StatusOr<std::vector<Tensor>> outputs =
      session.Call(fields[0], inputs, attrs);
  if (fields[3] != "error") {
    return outputs.ok()
               ? Agrees(session, outputs->front(), ParseFile(fields[3]))
               : testing::AssertionFailure() << outputs.status();
  }
  // Only an index or an exponent is found wrong after the call.
  if (!outputs.ok())
    return IsError(outputs.status(), Code::kInvalidArgument, {fields[0]});
  if (fields[0] == "pow")
    return IsError(outputs->front().Wait(kPatience), Code::kInvalidArgument,
                   {"negative powers"});
  return IsError(outputs->front().Wait(kPatience), Code::kOutOfRange,
                 {fields[0] + " on", "out of bounds"});
}

TEST(Ops, AgreeWithNumPyInEveryDTypeAndLayout) {
  ASSERT_OK_AND_ASSIGN(const Session session, ConnectEmbedded());
  ASSERT_OK_AND_ASSIGN(const auto lines,
                       RunPython("tests/kernels/numpy_cases.py"));
  std::set<std::string> covered = {"contiguous"};  // By every fetch of a view.
  for (const std::string& line : lines) {
    const std::vector<std::string> fields = absl::StrSplit(line, '|');
    ASSERT_EQ(fields.size(), 4U) << line;
    covered.insert(fields[0]);
    for (const auto arrangement :
         {Arrangement::kRowMajor, Arrangement::kColumnMajor,
          Arrangement::kBackwardsWithGaps}) {
      EXPECT_TRUE(Passes(session, fields, arrangement))
          << line << " in layout " << static_cast<int>(arrangement);
    }
  }
  // Factors are not unique, so linalg_test.cc multiplies them out instead.
  // Python's tests check the internal ops.
  for (const OpDef& op : AllOps())
    EXPECT_TRUE(op.uses_lapack || op.internal() ||
                covered.contains(std::string(op.name)))
        << op.name;
  EXPECT_TRUE(HoldsNothing(session));
}

}  // namespace
}  // namespace farhand::internal
