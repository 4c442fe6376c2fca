{
  global:
    PyInit__core;
    _ZN9grpc_core6GetEnv*;
  local:
    *;
};
