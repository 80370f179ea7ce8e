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
USER 65532:65532
# This user cannot write to /, so the ledger must be named in STOCKADE_DB and is
# never made by accident in a container that is thrown away. SQLite goes in /data.
WORKDIR /
VOLUME /data
ENV STOCKADE_LISTEN=:8080
EXPOSE 8080
ENTRYPOINT ["/stockade"]
CMD ["serve"]
