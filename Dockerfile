FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION="$VERSION" \
    && mkdir -p /rootfs/data /rootfs/etc/ssl/certs \
    && install -d -m 1777 /rootfs/tmp \
    && chown 65532:65532 /rootfs/data \
    && cp bin/stockade /rootfs/ \
    && cp /etc/ssl/certs/ca-certificates.crt /rootfs/etc/ssl/certs/

FROM scratch
COPY --from=build /rootfs /
COPY --from=build /usr/local/go/lib/time/zoneinfo.zip /
ENV ZONEINFO=/zoneinfo.zip
USER 65532:65532
# A SQLite ledger with a relative path lands here: mount a named volume on it.
WORKDIR /data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/stockade"]
CMD ["serve", "--listen", ":8080"]
