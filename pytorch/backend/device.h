#ifndef FARHAND_PYTORCH_BACKEND_DEVICE_H_
#define FARHAND_PYTORCH_BACKEND_DEVICE_H_

namespace farhand::pytorch {

// Gives PyTorch what it wants of a device type: its allocator, its current
// device, streams, events, generators and pinned memory.
void RegisterDevice();

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_DEVICE_H_
