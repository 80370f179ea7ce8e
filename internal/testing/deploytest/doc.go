// Package deploytest checks the files in deploy/ with their own tools, and against a running server.
// `make deploy-check` runs it. It needs helm, docker-compose, promtool and prometheus, but no Docker engine or cluster.
package deploytest
