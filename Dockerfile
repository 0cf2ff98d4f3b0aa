# Any image with Python 3.11 or newer and its venv module will do.
ARG BASE=docker.io/library/python:3.11-slim

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY operator operator
# Both secrets are optional. They are for a private package index: see docs/install.md.
# pip compiles the bytecode, which could not be cached later on a read-only root.
RUN --mount=type=secret,id=pip.conf,target=/etc/pip.conf --mount=type=secret,id=ca.crt \
    python3 -m venv /opt/kubevitals \
    && /opt/kubevitals/bin/pip install --no-cache-dir --compile . \
    && /opt/kubevitals/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
LABEL org.opencontainers.image.title="kubevitals" org.opencontainers.image.licenses="Apache-2.0"
# The official Python images come without the standard library's bytecode.
RUN python3 -c "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)"
COPY --from=build /opt/kubevitals /opt/kubevitals
# kopf asks for the user's name, and the id has no entry in /etc/passwd.
ENV PATH="/opt/kubevitals/bin:/usr/local/bin:/usr/bin:/bin" USER=kubevitals
USER 65532:65532
EXPOSE 8080 8081
ENTRYPOINT ["kubevitals"]
CMD ["run"]
