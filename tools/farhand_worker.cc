#include "tools/worker_main.h"

int main(int argc, char** argv) { return farhand::WorkerMain(argc, argv); }
