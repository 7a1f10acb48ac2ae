FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/coracle ./cmd/coracle \
    && mkdir /out/data /out/tmp

FROM scratch
# Webhooks and PostgreSQL may have certificates from public authorities.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/coracle /usr/local/bin/coracle
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build --chown=65532:65532 /out/tmp /tmp
USER 65532:65532
VOLUME /data
EXPOSE 6443
ENTRYPOINT ["/usr/local/bin/coracle"]
CMD ["serve", "--data-dir", "/data", "--listen", ":6443"]
