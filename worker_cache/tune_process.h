#ifndef FARHAND_WORKER_CACHE_TUNE_PROCESS_H_
#define FARHAND_WORKER_CACHE_TUNE_PROCESS_H_

namespace farhand {

// Opts in to process-wide settings that make Farhand faster: glibc's malloc
// keeps freed memory, and gRPC polls on Farhand's threads (through
// GRPC_EXPERIMENTS in the environment). Call it first in main(), before there
// are other threads. Without it Farhand changes nothing process-wide.
void TuneProcess();

}  // namespace farhand

#endif  // FARHAND_WORKER_CACHE_TUNE_PROCESS_H_
