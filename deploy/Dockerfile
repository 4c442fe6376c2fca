# A worker's image, from the bundle:
#
#   tools/bazel build //:bundle
#   mkdir -p image && cp -f bazel-bin/farhand.tar.xz image/
#   docker build -t farhand -f deploy/Dockerfile image
#
# This base has cuBLAS. For the CPU alone, any with glibc 2.28 will do.
ARG BASE=nvidia/cuda:13.0.0-runtime-ubuntu24.04
FROM ${BASE}

ADD farhand.tar.xz /opt/
ENV PATH=/opt/farhand/bin:${PATH}
# CUDA keeps the kernels that it compiles in the home folder, which this user lacks.
# Any user may write here, since some clusters choose the user. Mount a volume on the
# folder to keep the kernels, or if the root file system is read-only.
RUN mkdir -p /var/cache/farhand && chmod 1777 /var/cache/farhand
ENV CUDA_CACHE_PATH=/var/cache/farhand
USER 65532:65532
EXPOSE 7070
# It refuses to start until it is given TLS and a token, or --insecure.
ENTRYPOINT ["farhand-worker", "--listen=0.0.0.0:7070"]
