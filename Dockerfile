# One image for a single server, and for every node of a cluster. TORCH=cu130 builds it for GPUs.
FROM python:3.11-slim
ARG TORCH=cpu

# Ray's cluster launcher needs rsync and ssh, and KubeRay's probes need wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap libgomp1 openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --create-home --uid 1000 graphray \
    && install -d -o graphray /data

COPY . /source
RUN uv pip install --system --no-cache --compile-bytecode --torch-backend "$TORCH" '/source[server]' boto3

USER graphray
WORKDIR /home/graphray
ENV GRAPHRAY_DATA_DIR=/data \
    GRAPHRAY_HOST=0.0.0.0 \
    NUMBA_CACHE_DIR=/home/graphray/.cache/numba \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_worker_niceness=0 \
    RAY_kill_idle_workers_interval_ms=0 \
    RAY_kill_worker_timeout_milliseconds=200
# A node with another model of processor compiles them again, once.
RUN python -c 'from graph_kernels.jit import load_all_kernels; load_all_kernels()'

EXPOSE 8765
CMD ["graphray", "serve"]
