# From the repository's top folder: docker build -f deploy/Dockerfile -t animat .
FROM python:3.12-slim
COPY pyproject.toml README.md LICENSE /source/
COPY service /source/service
COPY clients/python /source/clients/python
COPY proto/animat_proto /source/proto/animat_proto
COPY migrations /source/migrations
RUN pip install --no-cache-dir /source && useradd --create-home --uid 1000 animat
USER 1000
WORKDIR /home/animat
# Compiled now, or a server's first animat would wait a minute. For any CPU of this architecture.
ENV NUMBA_CPU_NAME=generic
RUN python -m animat.runtime.warming
EXPOSE 7420 7429
ENTRYPOINT ["animat"]
CMD ["serve", "--listen", "0.0.0.0:7420", "--monitor", "0.0.0.0:7429"]
