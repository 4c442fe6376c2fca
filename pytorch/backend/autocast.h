#ifndef FARHAND_PYTORCH_BACKEND_AUTOCAST_H_
#define FARHAND_PYTORCH_BACKEND_AUTOCAST_H_

namespace farhand::pytorch {

// Gives torch.autocast("farhand") the policy that CUDA has.
void RegisterAutocast();

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_AUTOCAST_H_
