# This file has not been tested with a Docker engine.
FROM python:3.12-slim
COPY pyproject.toml README.md LICENSE /src/
COPY src /src/src
RUN pip install --no-cache-dir "/src[postgres]" && useradd --create-home ragvet
USER ragvet
# ragvet.toml, a SQLite store and the models all live here.
WORKDIR /home/ragvet
VOLUME /home/ragvet
EXPOSE 7248
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:7248/healthz')"]
ENTRYPOINT ["ragvet"]
CMD ["serve", "--host", "0.0.0.0"]
