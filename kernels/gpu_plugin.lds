/* A plugin keeps its copy of Farhand's code, and of the CUDA runtime, to itself. */
{
  global: Farhand*;
  local: *;
};
