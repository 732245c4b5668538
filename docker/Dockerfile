# One service's image, for its web process and its workers. From the repository's root:
#   docker build -f docker/Dockerfile --build-arg SERVICE=search -t illumap-search:0.1.0 .
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
ARG SERVICE
ARG REQUIREMENTS=${SERVICE}
# The root is read-only when it runs, so Python couldn't keep bytecode then.
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_CONSTRAINT=constraints.txt VIRTUAL_ENV=/opt/illumap
WORKDIR /source
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt uv
COPY docker/requirements requirements
RUN uv venv /opt/illumap && uv pip install --requirement "requirements/${REQUIREMENTS}.txt"
COPY pyproject.toml README.md LICENSE ./
COPY shared shared
COPY services/illumap/cli services/illumap/cli
COPY services/illumap/${SERVICE} services/illumap/${SERVICE}
RUN uv pip install --no-deps .

FROM ${BASE} AS service
ARG SERVICE
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp illumap
COPY --from=build /opt/illumap /opt/illumap
# Only /tmp is written to. Kernels are compiled there on first use, since they depend on the processor.
ENV PATH=/opt/illumap/bin:${PATH} HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba \
    ILLUMAP_SERVICE=${SERVICE} ILLUMAP_LOG_FORMAT=json ILLUMAP_LOG_LEVEL=INFO
USER 10001:10001
EXPOSE 8750
CMD ["gunicorn", "--config", "python:illumap.cli.wsgi"]

# With SERVICE=cfd and REQUIREMENTS=cfd-cuda. CUDA comes as Python packages, and the driver from the host.
FROM service AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
CMD ["illumap", "worker", "cfd", "--engine", "cuda"]

FROM service
