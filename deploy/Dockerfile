# From the repository's root: docker build -f deploy/Dockerfile -t manyfold .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /image/manyfold ./cmd/manyfold && mkdir -m 1777 /image/tmp

FROM scratch
COPY --from=build /image /
USER 65532:65532
EXPOSE 7946/tcp 7946/udp
ENTRYPOINT ["/manyfold"]
