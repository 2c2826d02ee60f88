# The image of the Helm chart: docker build --tag gputap .
# BASE needs glibc, libstdc++, and Python 3.11 or later with its venv module.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# So that a mirror's own authority counts, if the system trusts it.
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt PIP_NO_CACHE_DIR=1
RUN python3 -m venv /opt/pip && python3 -m venv --without-pip /opt/gputap
COPY . /source
RUN /opt/pip/bin/pip --python /opt/gputap/bin/python install \
    --constraint /source/constraints.txt '/source[grpc]'

FROM ${BASE}
# The default base has no bytecode, and under a read-only root each pod's start would compile it.
RUN python3 -m compileall -q -x '/(test|tests|site-packages)/' \
    "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY --from=build /opt/gputap /opt/gputap
ENV PATH=/opt/gputap/bin:${PATH}
USER 65532:65532
ENTRYPOINT ["gputap"]
CMD ["collect"]
