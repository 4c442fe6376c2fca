{
  global:
    PyInit__core;
    _ZN9grpc_core6GetEnv*;
    _ZN9grpc_core23GrpcMemoryAllocatorImpl9MakeSlice*;
  local:
    *;
};
