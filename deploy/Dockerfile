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
USER 65532:65532
EXPOSE 7070
# It refuses to start until it is given TLS and a token, or --insecure.
ENTRYPOINT ["farhand-worker", "--listen=0.0.0.0:7070"]
