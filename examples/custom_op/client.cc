// Calls the custom op from C++: client HOST:PORT

#include <iostream>

#include "client/farhand.h"

namespace {

absl::Status Run(const std::string& address) {
  FARHAND_ASSIGN_OR_RETURN(const farhand::Session session,
                           farhand::Connect({address}));
  FARHAND_ASSIGN_OR_RETURN(
      const auto host, farhand::HostTensor::FromVector<float>({3}, {-1, 0, 1}));
  const farhand::Tensor gate = session.Upload(host, session.devices()[0]);
  FARHAND_ASSIGN_OR_RETURN(
      const std::vector<farhand::Tensor> outputs,
      session.Call("acme.swiglu", {gate, gate + 2}, {{"beta", 2.0}}));
  FARHAND_ASSIGN_OR_RETURN(const farhand::HostTensor result,
                           outputs[0].Fetch());
  FARHAND_ASSIGN_OR_RETURN(const auto values, result.values<float>());
  for (const float value : values) std::cout << value << '\n';
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = Run(argc > 1 ? argv[1] : "127.0.0.1:7070");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
