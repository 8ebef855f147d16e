# Build from the repository's root: docker build -f docker/Dockerfile .
FROM python:3.14-slim AS build
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv /opt/steelyard
RUN /opt/steelyard/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY service service
COPY clients/python/src clients/python/src
RUN /opt/steelyard/bin/pip install --no-cache-dir --no-deps .

FROM python:3.14-slim
RUN useradd --system --uid 10001 --create-home steelyard && install -d -o steelyard /data
COPY --from=build /opt/steelyard /opt/steelyard
ENV PATH=/opt/steelyard/bin:$PATH STEELYARD_DATA=/data
USER 10001
WORKDIR /data
EXPOSE 8000
# Liveness: the proxy waits for this check, and deletion must get through it while Redis is full.
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["steelyard"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
