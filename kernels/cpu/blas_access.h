// Keeps OpenBLAS to the rules of a worker. Left alone, it runs threads that no
// session can take a turn on and that hang fork(), and it ends the process if
// the system refuses it a buffer.

#ifndef FARHAND_KERNELS_CPU_BLAS_ACCESS_H_
#define FARHAND_KERNELS_CPU_BLAS_ACCESS_H_

namespace farhand::internal::cpu {

// Lets a large factorization use OpenBLAS's threads. Only a process that never
// forks may call this.
void AllowBlasThreads();

// Every call into BLAS or LAPACK is made while one of these lives on its
// thread.
class BlasAccess {
 public:
  // The calls run on this thread alone, unless `threads` is above 1, that is
  // allowed, and no other call is under way. If the system would refuse
  // OpenBLAS a buffer, it waits briefly for another call's, and else throws
  // std::bad_alloc.
  explicit BlasAccess(int threads = 1);
  BlasAccess(const BlasAccess&) = delete;
  BlasAccess& operator=(const BlasAccess&) = delete;
  ~BlasAccess();
};

}  // namespace farhand::internal::cpu

#endif  // FARHAND_KERNELS_CPU_BLAS_ACCESS_H_
