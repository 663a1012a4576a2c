# From the root of a clone: docker build -f deploy/Dockerfile -t kernelframe:dev .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w -X main.version=$VERSION" -o out/ ./cmd/frame-server

# The server embeds its vocabularies, so it needs only the authorities by which the gateway checks its upstreams.
FROM scratch
COPY --from=build /src/out/frame-server /frame-server
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
# On these addresses it refuses to start without TLS and authentication, or --insecure.
ENV KERNELFRAME_LISTEN=:50051 KERNELFRAME_METRICS_LISTEN=:9464
EXPOSE 50051 9464
HEALTHCHECK --interval=10s CMD ["/frame-server", "--check-ready"]
ENTRYPOINT ["/frame-server"]
