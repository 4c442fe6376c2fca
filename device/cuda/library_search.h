#ifndef FARHAND_DEVICE_CUDA_LIBRARY_SEARCH_H_
#define FARHAND_DEVICE_CUDA_LIBRARY_SEARCH_H_

#include <string>
#include <vector>

namespace farhand::internal::cuda {

// What to pass to dlopen() for one of NVIDIA's libraries, best first: `name`
// itself, for the dynamic loader to find, and then each copy that exists
//
//   - under $CUDA_HOME;
//   - in the Python environment that this backend is installed in;
//   - in the active conda or virtual environment, in any whose bin/ is on
//   $PATH,
//     and in ~/.local, as conda or as pip installs it;
//   - under /usr/local/cuda.
std::vector<std::string> LibraryCandidates(const std::string& name);

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_LIBRARY_SEARCH_H_
