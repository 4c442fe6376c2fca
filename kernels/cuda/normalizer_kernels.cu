// softmax and layer_norm. A team takes each line, and goes over it three times;
// a line of ordinary length comes from the cache after the first.

#include "kernels/cuda/axis_kernels.h"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/team.cuh"
#include "kernels/normalizers.h"
#include "kernels/plans.h"

namespace farhand::internal::cuda {
namespace {

using normalizers::Line;

// The team of normalizers.h. All of a block's threads must call Sum() and
// Max().
template <typename T>
class LineTeam {
 public:
  using Value = Computed<T>;

  __device__ LineTeam(Teams teams, int64_t length)
      : teams_(teams), length_(length) {}

  __device__ int64_t length() const { return length_; }

  __device__ double Sum(double value) const {
    return teams_.Pool(value, [](double a, double b) { return a + b; });
  }
  __device__ Value Max(Value value) const {
    return teams_.Pool(value, [](Value a, Value b) { return fmax(a, b); });
  }

  template <typename Visit>
  __device__ void ForEach(Line<T> in, Visit visit) const {
    Walk(
        Cut(in),
        [&](int64_t i) {
          const Pack<T> pack = Pack<T>::Read(in.data + i);
#pragma unroll
          for (int j = 0; j < kCount; ++j) {
            const T element = pack[j];
            visit(Load(&element));
          }
        },
        [&](int64_t i) { visit(in[i]); });
  }

  template <typename Function, typename... Lines>
  __device__ void Map(Line<T> out, Function function, Lines... in) const {
    const auto on_elements = [&](const auto&... elements) {
      return Convert<T>(function(Load(&elements)...));
    };
    Walk(
        Cut(out, in...),
        [&](int64_t i) {
          MapPack<T, kCount>(on_elements, ReadPack(in, i)...)
              .Write(out.data + i);
        },
        [&](int64_t i) { out.Set(i, function(in[i]...)); });
  }

 private:
  static constexpr int kCount = kPackCount<T>;

  // There are packs if `first` is contiguous, and each of the others either
  // repeats one element or is contiguous with the same alignment.
  template <typename... Lines>
  __device__ PackedLine<kCount> Cut(Line<T> first, Lines... others) const {
    const int head = ElementsBeforePack(first.data);
    const bool packs =
        first.stride == 1 &&
        ((others.stride == 0 ||
          (others.stride == 1 && ElementsBeforePack(others.data) == head)) &&
         ...);
    return {length_, packs ? head : length_};
  }

  __device__ static Pack<T> ReadPack(Line<T> line, int64_t i) {
    return line.stride == 0 ? Pack<T>::Repeat(*line.data)
                            : Pack<T>::Read(line.data + i);
  }

  template <typename OnPack, typename OnSingle>
  __device__ void Walk(const PackedLine<kCount>& line, OnPack on_pack,
                       OnSingle on_single) const {
    const int64_t end = line.StartOfPack(line.packs);
#pragma unroll 1
    for (int64_t i = line.StartOfPack(teams_.rank()); i < end;
         i += teams_.size() * kCount)
      on_pack(i);
#pragma unroll 1
    for (int64_t i = teams_.rank(); i < line.singles; i += teams_.size())
      on_single(line.Single(i));
  }

  const Teams teams_;
  const int64_t length_;
};

template <typename T, typename Normalizer>
__global__ void __launch_bounds__(kMaxTeamThreads)
    NormalizeLines(Teams teams, const __grid_constant__ Loops<2> lines,
                   Normalizer normalize, Line<T> in, Line<T> out,
                   int64_t length) {
  teams.ForEachJob([&](int64_t line, bool real) {
    const auto at = lines.At(line);
    normalize(LineTeam<T>(teams, real ? length : 0),
              {in.data + at[0], in.stride}, {out.data + at[1], out.stride});
  });
}

template <typename T, typename Normalizer>
absl::Status LaunchNormalizer(const KernelCall& call,
                              const Normalizer& normalize) {
  const AxisPlan plan(call);
  const Line<T> in = {reinterpret_cast<T*>(call.inputs[0]->data()),
                      plan.along.strides[0]};
  const Line<T> out = {reinterpret_cast<T*>(call.outputs[0].data()),
                       plan.along.strides[1]};
  const int64_t lines = plan.lines.iterations();
  const int64_t reads = plan.along.size / (in.stride == 1 ? kPackCount<T> : 1);
  // A team pools twice for each line, so a thread must have twice a reduction's
  // work to be worth its part in that.
  const int team_size = Teams::SizeFor(
      lines, reads / 2, /*adjacent=*/in.stride == 1 || out.stride == 1,
      kMaxTeamThreads);
  return Teams(lines, team_size)
      .Launch(NormalizeLines<T, Normalizer>, StreamOf(call),
              Loops<2>(plan.lines), normalize, in, out, plan.along.size);
}

// Returns launch<T>(), unless there is nothing to do.
template <typename Launcher>
absl::Status Normalize(const KernelCall& call, Launcher launch) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  return VisitRealDType(call.outputs[0].dtype(), [&]<typename T>() {
    if constexpr (std::floating_point<Computed<T>>) {
      return launch.template operator()<T>();
    } else {
      return absl::InternalError(
          "the op's rule let through a dtype that was not promoted");
    }
  });
}

}  // namespace

absl::Status Softmax(const KernelCall& call) {
  return Normalize(call, [&]<typename T>() {
    return LaunchNormalizer<T>(call, normalizers::Softmax<T>());
  });
}

absl::Status LayerNorm(const KernelCall& call) {
  return Normalize(call, [&]<typename T>() {
    return LaunchNormalizer<T>(call, PlanLayerNorm<T>(call));
  });
}

}  // namespace farhand::internal::cuda
